pinned! {
    state_used_while_borrowed: "
        node Read (state lines: Lines) => (line: &str);
        node Skip (state lines: Lines) => (..);
        node Show (line: &str) => ();
        source Read -> Skip -> Show;",
    state_used_after_a_merge_that_borrows_it: "
        node Read (state lines: Lines) => (line: &str);
        node Title () => (line: &str);
        node Show (line: &str) => ();
        node Skip (state lines: Lines) => ();
        source Read -> Show -> Skip;
        initial Title -> Show;",
    field_used_while_borrowed_mutably: "
        node Make () => (text: String);
        node Trim (text: &mut String) => (part: &str, ..);
        node Show (text: &str, part: &str) => ();
        source Make -> Trim -> Show;",
    borrowed_in_a_buffer: "
        node In () => (line: &str);
        node Words (line: &str) => splay (word: &str) !;
        node Lines (state seen: u32) => splay (word: &str);
        node Count (word: &str, state seen: u32) => ();
        door In -> Words & Lines -> Count;
        handle error Words -> drop;",
    slice_of_a_gather_waits_at_a_join: "
        node Read (state n: u32) => (line: String);
        node Split (line: &str) => splay (i: u32);
        node Best (gather i: &[u32]) => (best: &u32);
        node Size (line: &str) => (size: usize);
        node join Show (best: &u32, size: usize) => ();
        source Read -> (Split -> Best) & Size -> Show;",
    clones_that_are_easy_to_miss: "
        node In () => (a: String, b: String, c: String, d: String, n: u64);
        node Check (a: String, b: String, n: u64) => splay (..) !;
        node Reject (a: &str, n: u64) => ();
        node Use (b: &str, c: String) => ();
        condition Long (d: String) => bool;
        door In -> X;
        X : [Long] = drop;
        X = Check -> Use;
        handle error Check -> Reject;",
    clone_of_what_cannot_be_cloned: "
        node A () => ();
        node Log (error: dfc_runtime::Error) => ();
        node Mail (error: dfc_runtime::Error) => ();
        initial A; handle error A -> Log & Mail;
        node Make () => (job: Box<dyn Fn()>);
        node Run (job: Box<dyn Fn()>) => ();
        initial Make -> Run & Run;",
}
