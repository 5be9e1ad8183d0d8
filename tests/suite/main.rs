//! Tests through the real binary. Those in `real_data` are opt-in: see docs/development.md.

mod arguments;
mod caching;
mod command_line;
mod doctor;
mod env_files;
mod faults;
mod guidance;
mod listing;
mod manual;
mod mirror;
mod paging;
mod portfolio;
mod protocol;
mod quota;
mod real_data;
mod records;
mod revocations;
mod scan;
mod settings;
mod setup;
mod storage;
mod support;
mod team;
mod triage;
