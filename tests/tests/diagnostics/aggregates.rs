pinned! {
    aggregate_functions: "node S () => (name: &str, x: f64, big: u128, thing: crate::Thing);
        aggregate A (x: f64) => (m = men(x));
        aggregate B (x: f64) => (m = quantile(x));
        aggregate C (x: f64) => (m = quantile(x, 99));
        aggregate D (name: &str) => (m = mean(name));
        aggregate E (x: f64) => (m = x);
        aggregate F (x: f64) => (m = mean(y));
        aggregate G (big: u128) => (m = sum(big));
        aggregate H (thing: &crate::Thing) => (m = sum(thing.size));
        aggregate I (x: f64) => (m: u32 = mean(x));
        aggregate J (x: f64) until mean(x) => (n = count());
        door S -> A & B & C & D & E & F & G & H & I & J;",
    aggregate_expressions: "condition IsBig (x: f64) => bool;
        aggregate A (x: f64) => (m = sum(x) / count());
        aggregate B (x: f64) until mean(x) > 100 => (n = count());
        aggregate C (x: f64) => (m = max(mean(x) as f64));
        aggregate D (x: f64) => (m = sum(IsBig(x) as u8));
        aggregate E (x: f64) => (m = quantile(x, x));
        aggregate F (k: u64) by k => (m = count() + k);",
    keyed_join_of_two_values: "node S () => (id: u64, b: u8);
        node Make (id: u64) => (c: u8, ..);
        node Again = Make;
        node Change (b: &mut u8) => (..);
        node join(id) Made (id: u64, c: u8) => ();
        node join(id) Changed (id: u64, b: u8) => ();
        door S -> (Make & Again -> Made) & (Change -> Changed) & Changed;",
    aggregate_keys: "struct Point { x: u32 }
        aggregate A (x: f64) by x => (n = count());
        aggregate B (name: &str) by nme => (n = count());
        aggregate C (name: Option<&str>) by name => (n = count());
        aggregate D (thing: &crate::Thing) by kind = thing.kind => (n = count());
        aggregate E (point: Point) by point => (n = count());
        aggregate F (n: u32) by n => (n = count());
        aggregate G () last 0 => (n = count());",
    aggregate_roles: "aggregate A () => (n = count());
        aggregate B () => (n = count());
        aggregate C (x: f64, id: u32) by half = id / 2 => (n = count());
        struct CValues {}
        node S () => (id: u32);
        node Use (id: u32) => ();
        source A;
        B = drop;
        door S -> C -> Use;",
    aggregate_syntax: "aggregate A (x: f64) last 10 by x => (n = count());
        aggregate B (x: f64) => (count());
        aggregate C (state x: f64) => (n = count());
        aggregate D (x: f64) => (..);",
    final_exits_feed_one_another: "node Flush () => (n: u64);
        aggregate A (n: u64) => (m = sum(n));
        aggregate B (m: u64) => (n = sum(m));
        final Flush -> A;
        final A -> B;
        final B -> A;",
    keyed_join_declarations: "node join(key) A (id: u64, x: u32) => ();
        node join(id) B (id: f32, x: u32) => ();
        node join(id) C (id: u64, stream x: u32) => ();",
    keyed_join_operands: "node L () => (id: u64, text: &str, x: u32);
        node R () => (id: u64, x: u32);
        node Keyless () => (y: u32);
        node join(id) Borrowed (id: u64, text: &str) => ();
        node join(id) Twice (id: u64, x: u32) => ();
        node join(id) Missing (id: u64, z: u32) => ();
        node join(id) Alone (id: u64, x: u32) => ();
        node join(id) NoKey (id: u64, x: u32, y: u32) => ();
        door L -> Borrowed & Twice & Missing & Alone & NoKey;
        door R -> Borrowed & Twice & Missing;
        door Keyless -> NoKey;",
}
