// TEMPORARY: delete this file, and `mod resolve;` in src/mirror.rs. See `matching::resolve`.
