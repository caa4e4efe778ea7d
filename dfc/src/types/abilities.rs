//! The table of what each type can do. A flow adds to it with `type X: Copy;`, and rustc confirms that.

bitflags::bitflags! {
    /// What a type can do itself. Whether its arguments can too is a separate question, which [`Ty`](super::Ty) answers.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Can: u16 {
        /// It is `Copy` if its arguments are.
        const COPY = 1;
        /// dfc may clone it, or make its owned form, to spare a flow a colocation. Maps are too costly for that.
        const CLONE = 1 << 1;
        const NEVER_CLONE = 1 << 2;
        /// It dereferences to its first argument.
        const POINT = 1 << 3;
        const DEREF_MUT = 1 << 4;
        /// Its clones share what it points to.
        const SHARE = 1 << 5;
        /// Its value can change behind a shared reference.
        const CHANGE_SHARED = 1 << 6;
        const ALLOCATE = 1 << 7;
        /// It is only data in memory, or an iterator over that, so reading it never blocks.
        const BE_DATA = 1 << 8;
        const SERIALIZE = 1 << 9;
        /// It holds values of its arguments, and a serde adapter can reach them.
        const CONTAIN = 1 << 10;
        /// It is an error that can be stored or sent only as its message.
        const BE_ERROR = 1 << 11;
    }
}

pub const STRING: &str = "std::string::String";
pub const VEC: &str = "std::vec::Vec";
pub const BOX: &str = "std::boxed::Box";
pub const OPTION: &str = "std::option::Option";
pub const RESULT: &str = "std::result::Result";
pub const ERROR: &str = "dfc_runtime::Error";
pub const VARRAY: &str = "dfc_runtime::VArray";
pub const REGION: &str = "dfc_runtime::Region";

/// Types that a flow can name without importing them.
pub const PRELUDE: [&str; 5] = [STRING, VEC, BOX, OPTION, RESULT];

/// Each type that has no size, and the type that owns one and dereferences to it.
pub const OWNERS: [(&str, &str); 4] = [
    ("str", STRING),
    ("std::path::Path", "std::path::PathBuf"),
    ("std::ffi::OsStr", "std::ffi::OsString"),
    ("std::ffi::CStr", "std::ffi::CString"),
];

/// Modules of the standard library, names in them, and what those types can do. A name that ends in `*` is a prefix, and
/// the first row that matches counts.
pub const STANDARD: [(&str, &str, &str); 25] = [
    ("string", "String", "CLONE | DEREF_MUT | ALLOCATE | BE_DATA | SERIALIZE"),
    ("vec", "Vec", "CLONE | DEREF_MUT | ALLOCATE | BE_DATA | SERIALIZE | CONTAIN"),
    ("boxed", "Box", "CLONE | POINT | DEREF_MUT | ALLOCATE | SERIALIZE | CONTAIN"),
    ("option", "Option", "COPY | CLONE | BE_DATA | SERIALIZE | CONTAIN"),
    ("result", "Result", "COPY | SERIALIZE | CONTAIN"),
    ("sync", "Arc", "CLONE | POINT | SHARE | ALLOCATE | SERIALIZE | CONTAIN"),
    ("rc", "Rc", "POINT | SHARE | ALLOCATE | SERIALIZE | CONTAIN"),
    ("rc sync", "Weak", "SHARE | ALLOCATE | SERIALIZE"),
    ("borrow", "Cow", "POINT | SERIALIZE"),
    ("path", "Path PathBuf", "CLONE | DEREF_MUT | SERIALIZE"),
    ("ffi", "OsString", "DEREF_MUT | SERIALIZE"),
    ("ffi", "CStr CString", "SERIALIZE"),
    ("sync", "AtomicPtr", "CHANGE_SHARED"),
    ("cell sync", "Cell RefCell Mutex RwLock Atomic*", "CHANGE_SHARED | SERIALIZE"),
    ("time num cmp", "Duration SystemTime NonZero* Saturating Wrapping Reverse", "COPY | SERIALIZE"),
    ("net", "IpAddr Ipv4Addr Ipv6Addr SocketAddr*", "COPY | SERIALIZE"),
    ("time io", "Instant ErrorKind", "COPY"),
    ("io", "Error", "NEVER_CLONE | BE_ERROR | SERIALIZE"),
    ("fs net", "File TcpStream TcpListener", "NEVER_CLONE"),
    ("marker ops collections", "PhantomData Bound", "SERIALIZE"),
    ("ops", "Range RangeFrom RangeInclusive RangeTo", "BE_DATA | SERIALIZE"),
    ("collections", "BinaryHeap", "ALLOCATE | BE_DATA | SERIALIZE"),
    ("collections", "BTree* HashMap HashSet LinkedList VecDeque", "ALLOCATE | BE_DATA | SERIALIZE | CONTAIN"),
    ("iter", "Cloned Copied Enumerate Peekable Rev Skip StepBy Take Zip", "BE_DATA"),
    ("collections vec slice", "*", "BE_DATA"),
];

impl Can {
    /// The row of the type at `path`, whose imports are written out. It is empty for a type that dfc does not know.
    pub fn of(path: &str) -> Self {
        let words: Vec<&str> = path.split("::").collect();
        let (module, name) = match words[..] {
            ["str"] => return Self::CLONE | Self::BE_DATA,
            ["dfc_runtime", "Error"] => return Self::NEVER_CLONE | Self::ALLOCATE | Self::BE_ERROR,
            ["std", module, .., name] => (module, name),
            _ => return Self::empty(),
        };
        let is_it = |own: &str| own.strip_suffix('*').map_or(own == name, |prefix| name.starts_with(prefix));
        let row = STANDARD.iter().find(|row| row.0.split(' ').any(|it| it == module) && row.1.split(' ').any(is_it));
        row.and_then(|row| bitflags::parser::from_str(row.2).ok()).unwrap_or_default()
    }
}
