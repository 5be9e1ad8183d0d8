//! Who can reach an address, and what a server without a key means there.

use std::net::IpAddr;

use crate::verify::report::{Finding, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Loopback,
    Private,
    Public,
}

impl Reach {
    /// The widest. A name that only a proxy can resolve counts as public.
    pub fn of_all(addresses: &[IpAddr]) -> Self {
        let of = |address: &IpAddr| match address.to_canonical() {
            address if address.is_loopback() || address.is_unspecified() => Self::Loopback,
            // The last is the range of carrier-grade NAT, which VPNs use.
            IpAddr::V4(v4)
                if v4.is_private()
                    || v4.is_link_local()
                    || matches!(v4.octets(), [100, 64..128, ..]) =>
            {
                Self::Private
            }
            IpAddr::V6(v6) if v6.is_unique_local() || v6.is_unicast_link_local() => Self::Private,
            _ => Self::Public,
        };
        addresses.iter().map(of).max().unwrap_or(Self::Public)
    }

    pub fn auth_gap(self) -> Option<Finding> {
        let (severity, cvss_score, network) = match self {
            Self::Loopback => return None,
            Self::Private => (Severity::Medium, 6.5, "a private network"),
            Self::Public => (Severity::Critical, 9.8, "a public address"),
        };
        let finding = Finding::of(
            "auth-gap",
            severity,
            cvss_score,
            "No authentication",
            "Require a key or OAuth, or listen on loopback only.",
        );
        Some(finding.heuristic().about(
            "server",
            format!("The server is on {network}, and shakes hands without a key."),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ranges are those of RFC 1918, 3927, 4193, 4291 and 6598. Nothing connects to them.
    #[test]
    fn an_open_server_is_critical_in_public_medium_in_private_and_fine_on_loopback() {
        let rated = |addresses: &str| {
            let addresses: Vec<IpAddr> = addresses
                .split_whitespace()
                .map(|address| address.parse().unwrap())
                .collect();
            Reach::of_all(&addresses)
                .auth_gap()
                .map(|finding| (finding.severity.name(), finding.cvss_score))
        };
        for (addresses, expected) in [
            ("127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 0.0.0.0", None),
            (
                "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 100.64.0.1 100.127.0.1 fd00::1 fe80::1",
                Some(("medium", 6.5)),
            ),
            (
                "172.32.0.1 172.15.0.1 100.128.0.1 192.0.2.1 2001:db8::1 ::ffff:192.0.2.1",
                Some(("critical", 9.8)),
            ),
        ] {
            addresses
                .split(' ')
                .for_each(|address| assert_eq!(rated(address), expected, "{address}"));
        }
        assert_eq!(
            [rated("127.0.0.1 192.0.2.1"), rated("")],
            [Some(("critical", 9.8)); 2]
        );
    }
}
