//! The table of what the standard types can do. It is tested from here, so that the library is not built twice.

#[allow(dead_code, reason = "the compiler uses the rest")]
#[path = "../../src/types/abilities.rs"]
mod table;

use table::{Can, STANDARD};

#[test]
fn every_row_is_found_by_its_own_names() {
    for (modules, names, abilities) in STANDARD {
        let path = format!("std::{}::{}", modules.split(' ').next().unwrap(), names.split(' ').next().unwrap());
        assert!(Can::of(&path) == bitflags::parser::from_str(abilities).unwrap(), "{path}");
    }
}
