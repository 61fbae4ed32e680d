//! Which addresses a supplier may have.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use ipnet::{Ipv4Net, Ipv6Net};
use url::Host;

use crate::NetworkError;

pub const VARIABLE: &str = "OFFERLINE_ALLOWED_HOSTS";

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),        // this network
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's host agent
    v4([169, 254, 0, 0], 16),   // link-local, with the clouds' metadata services
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarks
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 3),      // multicast, reserved and broadcast
];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4
    v6(0x3fff, 0, 20),     // documentation
];

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|net| net.contains(&address)),
        // A network with IPv6 only reaches every IPv4 host this way.
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_UNICAST.contains(&address) && !SPECIAL_V6.iter().any(|net| net.contains(&address))
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct AddressRule {
    allowed: Arc<[Host]>,
}

impl AddressRule {
    pub fn new(allowed_hosts: &str) -> Self {
        Self { allowed: allowed_hosts.split(',').filter_map(|host| parse(host.trim())).collect() }
    }

    /// Callers connect to these addresses and never to the name, which could resolve differently a second time.
    pub fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, NetworkError> {
        let found = (host.trim_matches(['[', ']']), port).to_socket_addrs();
        self.admit(host, found.map_err(|error| NetworkError::Failed(format!("{host} was not found: {error}")))?)
    }

    fn admit(&self, host: &str, found: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, NetworkError> {
        let is_allowed = parse(host).is_some_and(|host| self.allowed.contains(&host));
        let admitted: Vec<_> = found.filter(|address| is_allowed || is_public(address.ip())).collect();
        if admitted.is_empty() {
            return Err(NetworkError::Refused(format!("{host} has no public address, and is not in {VARIABLE}")));
        }
        Ok(admitted)
    }
}

fn parse(host: &str) -> Option<Host> {
    host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host.trim_end_matches('.'))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(allowed: &str, host: &str, found: &str) -> String {
        let found = found.split(' ').map(|address| SocketAddr::new(address.parse().unwrap(), 443));
        let admitted = AddressRule::new(allowed).admit(host, found).unwrap_or_default();
        admitted.iter().map(|address| address.ip().to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn no_spelling_of_an_internal_address_is_public() {
        let internal = "0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 169.254.169.254 \
            172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 \
            :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::808:808 \
            2002:7f00:1:: 2001::1 2001:db8::1 100::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        assert_eq!(admitted("", "files.example", internal), "");
    }

    #[test]
    fn the_neighbours_of_internal_ranges_are_public() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 169.255.0.0 172.15.255.255 \
            172.32.0.0 192.169.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::b00:1 2001:200::1 2003::1 2a00::1";
        assert_eq!(admitted("", "files.example", public), public);
    }

    #[test]
    fn a_mixed_answer_keeps_only_its_public_addresses() {
        assert_eq!(admitted("", "files.example", "10.0.0.1 11.0.0.1 ::1"), "11.0.0.1");
    }

    #[test]
    fn allowing_a_host_allows_that_name_and_no_other() {
        let allowed = "ERP.example , 10.0.0.1,::1,";
        for host in ["erp.example", "Erp.Example.", "10.0.0.1", "[::1]", "::1"] {
            assert_eq!(admitted(allowed, host, "10.0.0.1"), "10.0.0.1", "{host}");
        }
        for host in ["other.example", "a.erp.example", "erp.example.net", "10.0.0.10", ""] {
            assert_eq!(admitted(allowed, host, "10.0.0.1"), "", "{host}");
        }
    }
}
