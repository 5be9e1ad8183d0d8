//! Turns the rows in `ecosystem.rs` into the enum `Ecosystem` and the ways between the two.

use super::Definition;

/// One row of the table, for finding an ecosystem `E` by its name.
pub(super) struct Row<E> {
    pub definition: &'static Definition,
    /// Makes the ecosystem from the text after the colon in OSV's name. Only a distribution reads
    /// that text, and gives `None` if it is no release.
    pub build: fn(&str) -> Option<E>,
}

/// Declares `enum Ecosystem` with a variant for each row, and `TABLE` with a [`Row`] for each.
macro_rules! ecosystem_table {
    ($($variant:ident $(($release:ident: $release_type:ty))? => $definition:expr,)*) => {
        /// A package registry, or one release of a distribution, whose versions can be ordered.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Ecosystem {
            $($variant $(($release_type))?,)*
        }

        static TABLE: &[$crate::model::ecosystem::table::Row<Ecosystem>] = &[$(
            $crate::model::ecosystem::table::Row {
                definition: &$definition,
                build: |_suffix| {
                    Some(Ecosystem::$variant $((_suffix.parse::<$release_type>().ok()?))?)
                },
            },
        )*];

        impl Ecosystem {
            /// Returns the rules that the ecosystem's row gives.
            pub fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant { .. } => &const { $definition },)*
                }
            }

            /// Returns the release of a distribution, or `None` for a package registry.
            pub fn release(self) -> Option<DistributionRelease> {
                $($(if let Self::$variant($release) = self {
                    return Some($release);
                })?)*
                None
            }

            fn with_suffix(name: &str, suffix: &str) -> Option<Self> {
                let row = TABLE.iter().find(|row| row.definition.is_named(name))?;
                (row.build)(suffix)
            }
        }
    };
}

pub(super) use ecosystem_table;

#[cfg(test)]
mod tests {
    use crate::model::ecosystem::{Definition, DistributionRelease};

    ecosystem_table! {
        Npm => Definition::new("npm", "npm"),
        Debian(release: DistributionRelease) => Definition::new("Debian", "deb"),
    }

    #[test]
    fn two_releases_of_a_distribution_are_two_ecosystems() {
        let bullseye = Ecosystem::with_suffix("Debian", "11").unwrap();
        let bookworm = Ecosystem::with_suffix("Debian", "12").unwrap();
        assert_ne!(bullseye, bookworm);
        assert_eq!(Ecosystem::with_suffix("deb", "11"), Some(bullseye));
        assert_eq!(bookworm.definition().osv_name, "Debian");
        assert_eq!(bookworm.release().unwrap().to_string(), "12");
        assert_eq!(Ecosystem::Npm.release(), None);
    }

    #[test]
    fn a_distribution_without_a_release_is_no_ecosystem() {
        assert_eq!(Ecosystem::with_suffix("Debian", ""), None);
    }
}
