//! Notices that the files of a profile have changed, without reading them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::report::{Report, ScanTargets};

/// The size of a file or folder and the time of its last change, or `None` if it cannot be looked at.
type Stamp = Option<(u64, SystemTime)>;

/// The files and folders that a profile was last read from, as they were then.
#[derive(Default)]
pub(super) struct FileStamps(HashMap<PathBuf, Stamp>);

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn named_paths(targets: &ScanTargets) -> impl Iterator<Item = &Path> {
    let of_services = targets.services.iter().flat_map(|service| {
        service
            .paths
            .iter()
            .chain(service.products.iter().flatten())
    });
    of_services.chain(&targets.vex).map(Path::new)
}

impl FileStamps {
    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, earlier)| stamp(path) != *earlier)
    }

    /// Stamps all that is known to be read next, so that a change during the scan is noticed afterwards.
    pub fn stamp_before_scan(&mut self, targets: &ScanTargets) {
        self.0
            .extend(named_paths(targets).map(|path| (path.to_owned(), None)));
        for (path, earlier) in &mut self.0 {
            *earlier = stamp(path);
        }
    }

    /// From now on follows the named paths, the files that were found in them, and the folders that those are in.
    pub fn follow_inputs_of(&mut self, report: &Report) {
        let mut paths = Vec::from_iter(named_paths(&report.targets));
        for (service, target) in report.services.iter().zip(&report.targets.services) {
            let is_in_named_path =
                |path: &&Path| target.paths.iter().any(|named| path.starts_with(named));
            paths.extend(service.inputs.iter().flat_map(|input| {
                Path::new(&input.path)
                    .ancestors()
                    .take_while(is_in_named_path)
            }));
        }
        let as_before_scan = |path: &Path| self.0.get(path).copied().unwrap_or_else(|| stamp(path));
        self.0 = paths
            .into_iter()
            .map(|path| (path.to_owned(), as_before_scan(path)))
            .collect();
    }
}
