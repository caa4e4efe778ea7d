use super::{Can, STANDARD};

#[test]
fn every_row_is_found_by_its_own_names() {
    for (modules, names, abilities) in STANDARD {
        let path = format!("std::{}::{}", modules.split(' ').next().unwrap(), names.split(' ').next().unwrap());
        assert!(Can::of(&path) == bitflags::parser::from_str(abilities).unwrap(), "{path}");
    }
}
