//! Turns the rows in `ecosystem.rs` into the enum `Ecosystem`.

/// Declares `enum Ecosystem` with a variant for each row.
macro_rules! ecosystem_table {
    ($($variant:ident => $definition:expr,)*) => {
        /// A package registry or a distribution. OSV has one archive of advisories for each.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Ecosystem {
            $($variant,)*
        }

        impl Ecosystem {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Returns the rules that the ecosystem's row gives.
            pub fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &const { $definition },)*
                }
            }
        }
    };
}

pub(super) use ecosystem_table;
