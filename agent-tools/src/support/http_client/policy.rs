//! Which hosts and addresses may be contacted.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use agent_core::{BoxFuture, ToolError};
use ipnet::IpNet;
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// From IANA's registries of special-purpose addresses, with multicast and Azure's host address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
     192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
     224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1"
        .split(' ')
        .map(|network| network.parse().expect("a network"))
        .collect()
});

/// Whether an address is on the public internet, and not private, loopback, link-local or reserved. An
/// IPv4 address inside an IPv6 one, mapped or behind NAT64, is judged as itself.
fn is_public(address: IpAddr) -> bool {
    let address = match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other,
    };
    !NOT_PUBLIC.iter().any(|network| network.contains(&address))
}

/// One entry of the allow list.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    /// As a URL spells it. `None` is any host.
    name: Option<String>,
    is_parent: bool,
    port: Option<u16>,
}

impl Host {
    pub(crate) fn parse(entry: &str) -> Option<Self> {
        let entry = entry.trim();
        if entry == "*" {
            return Some(Self { name: None, is_parent: false, port: None });
        }
        let (entry, is_parent) = entry.strip_prefix("*.").map_or((entry, false), |parent| (parent, true));
        if entry.contains(['/', '*', '@', '?', '#', '\\']) {
            return None;
        }
        // A URL drops its scheme's own port, so each scheme keeps the other's.
        let [http, https] = ["http", "https"].map(|scheme| Url::parse(&format!("{scheme}://{entry}")).ok());
        let (http, https) = http.zip(https)?;
        Some(Self { name: Some(name_in(&http).to_owned()), is_parent, port: http.port().or(https.port()) })
    }

    fn covers(&self, url: &Url) -> bool {
        let named = self.name.as_deref().is_none_or(|name| match self.is_parent {
            true => name_in(url).strip_suffix(name).is_some_and(|rest| rest.ends_with('.')),
            false => name_in(url) == name,
        });
        named && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

fn name_in(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

pub(crate) type Lookup = dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) hosts: Vec<Host>,
    /// Allowed though they are not public.
    networks: Vec<IpNet>,
    lookup: Arc<Lookup>,
}

impl Policy {
    pub(super) fn new(hosts: Vec<Host>) -> Self {
        let lookup: Arc<Lookup> = Arc::new(|name| {
            Box::pin(async {
                Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
            })
        });
        Self { hosts, networks: Vec::new(), lookup }
    }

    pub(crate) fn allow_network(&mut self, network: &str) -> Result<(), String> {
        let parsed =
            network.parse().map_err(|_| format!("{network:?} is not a network, as 10.0.0.0/8 is"))?;
        self.networks.push(parsed);
        Ok(())
    }

    #[cfg(feature = "web")]
    pub(crate) fn look_up_with(&mut self, lookup: Arc<Lookup>) {
        self.lookup = lookup;
    }

    pub(super) fn check(&self, url: &Url) -> Result<(), ToolError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ToolError::forbidden("Only http and https URLs are allowed."));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ToolError::forbidden("A URL may not hold a user name or a password."));
        }
        let covering: Vec<_> = self.hosts.iter().filter(|host| host.covers(url)).collect();
        if covering.is_empty() {
            return Err(ToolError::forbidden(format!("{} is not an allowed host.", url.authority())));
        }
        // An address in a URL is never resolved. The host allows one by listing that very address.
        match name_in(url).trim_matches(['[', ']']).parse() {
            Ok(address) if !self.allows(address) && covering.iter().all(|host| host.name.is_none()) => {
                Err(NotPublic.refusal(url))
            }
            _ => Ok(()),
        }
    }

    fn allows(&self, address: IpAddr) -> bool {
        is_public(address) || self.networks.iter().any(|network| network.contains(&address.to_canonical()))
    }
}

// The client connects to the addresses that were judged, so a second answer cannot differ from the first.
impl Resolve for Policy {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.clone();
        let found = (self.lookup)(name.as_str().to_owned());
        Box::pin(async move {
            let mut addresses = found.await?;
            let is_known = !addresses.is_empty();
            addresses.retain(|&address| policy.allows(address));
            if is_known && addresses.is_empty() {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[derive(Debug)]
pub(super) struct NotPublic;

impl NotPublic {
    pub(super) fn refusal(&self, url: &Url) -> ToolError {
        ToolError::forbidden(format!("{} is at {self}, which is not allowed.", name_in(url)))
    }
}

impl fmt::Display for NotPublic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a private, loopback, link-local or reserved address")
    }
}

impl Error for NotPublic {}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(entries: &[&str], url: &str) -> bool {
        let hosts = entries.iter().map(|entry| Host::parse(entry).unwrap()).collect();
        let policy = Policy { hosts, networks: Vec::new(), lookup: Arc::new(|_| unreachable!()) };
        policy.check(&url.parse().unwrap()).is_ok()
    }

    #[test]
    fn only_public_addresses_are_public() {
        let reserved = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.7.7 172.31.0.1 192.168.0.1 224.0.0.1 \
        255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: fd00::1 fe80::1 ff02::1";
        for address in reserved.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["9.9.9.9", "172.32.0.1", "2606:4700::1", "::ffff:9.9.9.9", "64:ff9b::9.9.9.9"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_host_is_matched_whole() {
        let list = ["Example.com", "*.example.org", "example.net:443", "bücher.example"];
        for url in [
            "http://EXAMPLE.com.:81",
            "http://a.b.example.org",
            "https://example.net",
            "http://bücher.example",
        ] {
            assert!(allowed(&list, url), "{url}");
        }
        for host in [
            "a.example.com",
            "example.com.test",
            "example.org",
            "badexample.org",
            "example.net",
            "u@example.com",
        ] {
            assert!(!allowed(&list, &format!("http://{host}/example.com")), "{host}");
        }
        assert!(!allowed(&list, "ftp://example.com"));
    }

    #[test]
    fn an_address_is_judged_however_it_is_spelt() {
        for host in ["127.1", "2130706433", "0x7f.0.0.1", "[::1]", "[::ffff:10.0.0.1]", "0", "169.254.0.9."] {
            assert!(!allowed(&["*"], &format!("http://{host}/")), "{host}");
        }
        assert!(allowed(&["*"], "http://9.9.9.9/"));
        assert!(allowed(&["*", "10.0.0.1"], "http://10.0.0.1/"));
    }
}
