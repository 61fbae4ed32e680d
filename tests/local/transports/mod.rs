//! Files by HTTP, SFTP, FTP and IMAP, against real servers.
