//! Completes the operating system's packages of an SBOM by what the whole document says.

use itertools::Itertools;

use crate::{
    inventory::{Component, Inventory, Item, Origin, component::OPERATING_SYSTEM},
    model::{System, UnknownSystem},
};

/// Gives each package the source and the system that its purl leaves open, where those follow.
pub fn complete_system_packages(inventory: &mut Inventory) {
    // Syft writes `upstream` only where it differs from the package's name.
    let names_sources = inventory.components().any(|component| {
        component
            .qualifiers
            .iter()
            .any(|(key, _)| key == "upstream")
    });
    let stated = inventory.components().filter_map(system_named_by).unique();
    let only_system = stated.exactly_one().ok();

    for component in inventory
        .items
        .iter_mut()
        .filter_map(Item::as_component_mut)
    {
        let Some(package) = &mut component.system_package else {
            continue;
        };
        // Tools write a package's whole version.
        package.states_epoch = true;
        let may_be_of = |system: &&System| match &package.system {
            Err(UnknownSystem::NoRelease(ecosystem)) => *ecosystem == system.ecosystem(),
            stated => *stated == Err(UnknownSystem::NotStated),
        };
        if let Some(system) = only_system.as_ref().filter(may_be_of) {
            package.set_system(&Ok(system.clone()));
        }
        if package.source.is_none() && names_sources {
            let name = component.name.clone();
            *component = std::mem::take(component).built_from(&name);
        }
    }

    // A system is checked through its packages. Without any, it stays a gap.
    let systems = inventory.components().filter_map(Component::system);
    let with_packages: Vec<System> = systems.unique().cloned().collect();
    for component in inventory
        .items
        .iter_mut()
        .filter_map(Item::as_component_mut)
    {
        let has_packages = |named: System| {
            with_packages
                .iter()
                .any(|system| system.is_on_line_of(&named))
        };
        if system_named_by(component).is_some_and(has_packages) {
            component.origin = Origin::Own;
        }
    }
}

/// Returns the system that a component of the type "operating system" is.
fn system_named_by(component: &Component) -> Option<System> {
    component
        .kind
        .as_ref()
        .filter(|kind| kind.name() == OPERATING_SYSTEM)?;
    let version = component.version.as_deref().unwrap_or_default();
    System::of_os_release(&component.name, version).ok()
}
