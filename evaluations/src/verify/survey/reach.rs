//! Finds out who can reach a server, and whether they need a key.

use std::{net::IpAddr, time::Duration};

use crate::client::{Address, Client, ProtocolVersion, Target};

/// Who can connect to an address. A wider reach compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Loopback,
    Private,
    Public,
}

impl Reach {
    fn of(address: IpAddr) -> Self {
        let address = address.to_canonical();
        if address.is_loopback() || address.is_unspecified() {
            return Self::Loopback;
        }
        let is_private = match address {
            IpAddr::V4(address) => {
                // VPNs use the range of carrier-grade NAT.
                let is_carrier_nat = matches!(address.octets(), [100, 64..128, ..]);
                address.is_private() || address.is_link_local() || is_carrier_nat
            }
            IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
        };
        if is_private {
            Self::Private
        } else {
            Self::Public
        }
    }

    /// Returns the widest reach. A name without addresses, which only a proxy resolves, is public.
    fn widest(addresses: &[IpAddr]) -> Self {
        addresses
            .iter()
            .copied()
            .map(Self::of)
            .max()
            .unwrap_or(Self::Public)
    }
}

/// Returns the server's reach, if that is beyond loopback and it shakes hands without a key.
///
/// The handshake under `version` must have succeeded with the target as it was given.
pub async fn without_key(
    target: &Target,
    version: ProtocolVersion,
    timeout: Duration,
) -> Option<Reach> {
    let Address::Url { url, .. } = &target.address else {
        return None;
    };
    let host = url.host_str()?.trim_matches(['[', ']']);
    let reach = Reach::widest(&resolve(host, timeout).await);
    if reach == Reach::Loopback {
        return None;
    }
    let is_open = match target.without_credentials() {
        Some(anonymous) => accepts_handshake(&anonymous, version, timeout).await,
        None => true,
    };
    is_open.then_some(reach)
}

/// Returns the addresses of a host, and none if it cannot be resolved in time.
async fn resolve(host: &str, timeout: Duration) -> Vec<IpAddr> {
    match tokio::time::timeout(timeout, tokio::net::lookup_host((host, 0))).await {
        Ok(Ok(sockets)) => sockets.map(|socket| socket.ip()).collect(),
        _ => Vec::new(),
    }
}

async fn accepts_handshake(target: &Target, version: ProtocolVersion, timeout: Duration) -> bool {
    let Ok(mut client) = Client::connect(target, version, timeout) else {
        return false;
    };
    let reply = client.handshake().await;
    client.close().await;
    reply.is_ok_and(|reply| reply["result"].is_object())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(addresses: &str, expected: Reach) {
        for address in addresses.split(' ') {
            assert_eq!(Reach::of(address.parse().unwrap()), expected, "{address}");
        }
    }

    /// The ranges are those of RFC 1918, 3927, 4193, 4291 and 6598. Nothing connects to them.
    #[test]
    fn an_address_is_loopback_private_or_public() {
        check(
            "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 0.0.0.0",
            Reach::Loopback,
        );
        check(
            "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1",
            Reach::Private,
        );
        check(
            "169.254.0.1 100.64.0.1 100.127.0.1 fd00::1 fe80::1",
            Reach::Private,
        );
        check("172.32.0.1 172.15.0.1 100.128.0.1", Reach::Public);
        check("192.0.2.1 2001:db8::1 ::ffff:192.0.2.1", Reach::Public);
    }

    #[test]
    fn a_name_is_public_if_any_address_is_or_if_it_has_none() {
        let addresses = [[127, 0, 0, 1].into(), [192, 0, 2, 1].into()];
        assert_eq!(Reach::widest(&addresses), Reach::Public);
        assert_eq!(Reach::widest(&[]), Reach::Public);
    }
}
