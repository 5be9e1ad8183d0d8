//! The names and settings of the catalogs that the mirror keeps beside the records.

use super::{
    Catalog,
    generated::{enums::ExploitSource, settings::Setting},
};

impl Catalog {
    pub const EXPLOIT_INDEXES: [Self; 3] = [Self::Exploitdb, Self::Metasploit, Self::Nuclei];

    /// Returns the publisher's name, as messages have it.
    pub const fn title(self) -> &'static str {
        match self {
            Self::Exploitdb => "Exploit-DB",
            Self::Metasploit => "Metasploit",
            Self::Nuclei => "Nuclei",
            Self::Eol => "endoflife.date",
        }
    }

    /// Returns the setting that says where the catalog is.
    pub const fn url_setting(self) -> Setting {
        match self {
            Self::Exploitdb => Setting::ExploitdbUrl,
            Self::Metasploit => Setting::MetasploitUrl,
            Self::Nuclei => Setting::NucleiUrl,
            Self::Eol => Setting::EolUrl,
        }
    }

    /// Returns the source that answers name for the catalog's exploits, if it lists exploits.
    pub fn exploit_source(self) -> Option<ExploitSource> {
        match self {
            Self::Exploitdb => Some(ExploitSource::Exploitdb),
            Self::Metasploit => Some(ExploitSource::Metasploit),
            Self::Nuclei => Some(ExploitSource::Nuclei),
            Self::Eol => None,
        }
    }
}
