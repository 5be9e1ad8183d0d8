//! Takes the packages that one build of a product was split into as one. Yocto lists the kernel
//! once for each module, all under the kernel's CPE, and each flaw would count once for each.

use foldhash::HashMap;

use crate::{
    inventory::{Component, Item, Origin},
    matching::Name,
};

/// What the packages of one build have in common.
#[derive(PartialEq, Eq, Hash)]
struct Build<'a> {
    products: &'a [Name],
    version: &'a str,
    edition: Option<&'a str>,
}

impl<'a> Build<'a> {
    /// Returns `None` for a component that is not matched by its CPEs.
    fn of(component: &'a Component) -> Option<Self> {
        let is_matched_by_cpe = component.origin == Origin::Registry
            && component.ecosystem().is_none()
            && !component.products.is_empty();
        is_matched_by_cpe.then_some(Self {
            products: &component.products,
            version: component.version.as_deref()?,
            edition: component.edition.as_deref(),
        })
    }
}

/// For each build in one file, the package that stands for it.
pub struct ProductBuilds<'a>(HashMap<Build<'a>, &'a Component>);

impl<'a> ProductBuilds<'a> {
    /// Chooses the package with the shortest name, as the others add to that.
    pub fn of(items: &'a [Item]) -> Self {
        let brevity = |component: &'a Component| (component.name.len(), &component.name);
        let mut main_packages = HashMap::default();
        for item in items {
            if let Item::Component(component) = item
                && let Some(build) = Build::of(component)
            {
                let main: &mut &Component = main_packages.entry(build).or_insert(component);
                if brevity(component) < brevity(main) {
                    *main = component;
                }
            }
        }
        Self(main_packages)
    }

    /// Returns the package that stands for a component's build, which may be the component itself.
    pub fn standing_for(&self, component: &'a Component) -> &'a Component {
        let main = Build::of(component).and_then(|build| self.0.get(&build));
        main.copied().unwrap_or(component)
    }
}
