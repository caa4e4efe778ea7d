use std::sync::{Arc, Mutex};

/// What the nodes of a test have seen, in order.
#[derive(Default)]
pub struct Log(Mutex<Vec<String>>);

#[expect(clippy::missing_panics_doc, reason = "only after a test has already failed")]
impl Log {
    /// Adds an entry.
    pub fn add(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    /// The entries since the last call, with commas between them.
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(", ")
    }
}

/// A value that is not `Copy`, and knows how many clones lie between it and the original.
#[derive(Debug)]
pub struct Tracked {
    /// What it holds.
    pub value: u32,
    /// 0 for the original.
    pub generation: u32,
}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        Self { value: self.value, generation: self.generation + 1 }
    }
}

/// A borrow with a destructor, which rustc keeps alive until it is dropped.
pub struct Guard<'a>(pub &'a str);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        std::hint::black_box(self.0);
    }
}

/// A value that is not `Clone`. The count of its `Arc` says how many are alive.
#[derive(Debug)]
pub struct Counted(pub Arc<()>);

/// A value whose size dfc cannot know.
pub struct Opaque(pub Vec<u8>);

/// A value that serde fails to write, as a disk would that is full.
#[derive(serde::Deserialize)]
pub struct Unwritable;

impl serde::Serialize for Unwritable {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("no room"))
    }
}

/// An aggregate that shows exactly which entries it has, and in what order.
#[derive(Default)]
pub struct Joined(String);

impl dfc_runtime::Aggregate for Joined {
    type Input = str;
    type Output = String;

    fn add(&mut self, text: &str) {
        self.0 += text;
    }

    fn merge(&mut self, later: &Self) {
        self.0 += &later.0;
    }

    fn value(&self) -> String {
        self.0.clone()
    }
}

/// Stands for a C++ namespace.
pub mod ns {
    /// Stands for a class template.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Box<T>(pub T);

    impl<T: Copy> Box<T> {
        /// What it holds.
        pub fn get(&self) -> T {
            self.0
        }
    }
}
