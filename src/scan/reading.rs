//! Reads what one service has: its files, its images, its lists of products, or what was pushed for it.

use std::{collections::HashMap, path::Path};

use itertools::Itertools;

use crate::{
    inventory::{
        self, Exclusions, FormatError, IMAGE_FORMAT, ImagePlatform, Input, Inventory, Outcome,
        PackedInputs, ReadError,
    },
    model::generated::records::ProfileService,
};

/// The inventories that were pushed for a profile's services, still compressed.
#[derive(Default)]
pub struct StoredInventories {
    frames_by_service: HashMap<String, Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is damaged in the state file. Push it again")]
struct DamagedInventory;

impl FormatError for DamagedInventory {}

/// Gets an image from its registry, for the platform if one is chosen, and lists what is in it.
pub type ImagePuller<'a> = &'a dyn Fn(&str, Option<&ImagePlatform>) -> Result<Inventory, ReadError>;

/// Everything that the inputs of services are read with.
pub struct ServiceReader<'a> {
    pub exclusions: &'a Exclusions,
    pub stored: &'a StoredInventories,
    pub pull: ImagePuller<'a>,
}

impl StoredInventories {
    /// Each frame is the JSON of [`PackedInputs`], compressed with zstd.
    pub fn new(frames_by_service: HashMap<String, Vec<u8>>) -> Self {
        Self { frames_by_service }
    }

    fn unpack(&self, service: &str) -> Option<PackedInputs> {
        let json = zstd::decode_all(self.frames_by_service.get(service)?.as_slice()).ok()?;
        PackedInputs::parse_stored(&json).ok()
    }
}

impl<'a> ServiceReader<'a> {
    /// Makes a reader to which every image in a registry seems to be empty.
    pub fn without_pulling(exclusions: &'a Exclusions, stored: &'a StoredInventories) -> Self {
        Self {
            exclusions,
            stored,
            pull: &|_, _| Ok(Inventory::default()),
        }
    }

    /// Hands each of a service's inputs to `take`.
    pub fn read(&self, service: &ProfileService, mut take: impl FnMut(Input)) {
        if service.inventory.is_some() {
            match self.stored.unpack(&service.name) {
                Some(packed) => packed.into_inputs().for_each(&mut take),
                None => take(Input {
                    path: "The pushed inventory".into(),
                    outcome: Outcome::Failed(DamagedInventory.into()),
                }),
            }
            return;
        }
        // The command line has checked the platform.
        let platform: Option<ImagePlatform> =
            service.platform.as_ref().and_then(|text| text.parse().ok());
        inventory::read_inventories(
            &service.paths,
            platform.as_ref(),
            self.exclusions,
            &mut take,
        );
        for path in service.products.iter().flatten().unique() {
            take(inventory::read_product_list(
                path,
                inventory::read_text(Path::new(path)),
            ));
        }
        for reference in service.images.iter().flatten().unique() {
            let outcome = (self.pull)(reference, platform.as_ref()).map_or_else(
                Outcome::Failed,
                |inventory| Outcome::Read {
                    format: IMAGE_FORMAT,
                    inventory: Box::new(inventory),
                    location: reference.clone(),
                },
            );
            let path = reference.into();
            take(Input { path, outcome });
        }
    }
}
