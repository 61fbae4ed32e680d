use super::assert_has;

#[test]
fn wrong_settings_are_named_and_a_password_is_not_repeated() {
    let routes = "routes = [{ from = 'a@b.example', pattern = '*', source = 'b' }]";
    for (connector, settings, expected) in [
        ("http-file", "", "either `url`, or `urls`"),
        ("http-file", "url = 'https://a.example'\nretries = 3", "unknown field `retries`"),
        ("http-file", "url = 'https://me:hunter2@a.example'", "no user or password"),
        ("http-file", "url = 'https://a.example/?api_key=hunter2'", "`api_key` looks like a secret"),
        ("http-file", "url = 'https://a.example'\nheaders.X-Api-Key = 'hunter2'", "`X-Api-Key` looks like a secret"),
        ("http-file", "url = 'file:///prices.csv'", "must start with http"),
        ("http-file", "url = 'https://a.example/{{ today }}'", "may read only `now` and"),
        ("http-file", "url = 'https://{{ secret.token }}.example'", "host cannot be a secret"),
        ("sftp", "host = 'me:hunter2@a.example'\npath = 'a'", "`host` must be a name"),
        ("sftp", "host = 'a.example'\npath = 'a'\npassword = 'hunter2'", "unknown field `password`"),
        ("sftp", "host = 'a.example'\npath = '*/a.csv'", "wildcards in the name only"),
        ("sftp", "host = 'a.example'\npath = 'a'\nhost_key = 'aa:bb'", "`host_key` must be"),
        ("ftp", "host = 'a.example'", "missing field `path`"),
        ("ftp", "host = 'a.example'\npath = 'a'\nsettle = '2h'", "`settle` must be"),
        ("imap", "host = 'a.example'\nroutes = []", "at least one route"),
        ("imap", &format!("host = 'a.example'\n{routes}\ntls = 'none'"), "`implicit` or `starttls`"),
        ("keaz", "file = 'images'", "`prices` or `stock`"),
    ] {
        let bundled = offerline_connectors::bundled().find(|bundled| bundled.name == connector).unwrap();
        let message = (bundled.build)(&toml::from_str(settings).unwrap()).err().expect(settings);
        assert!(!message.contains("hunter2"), "{message}");
        assert_has(message, expected);
    }
}
