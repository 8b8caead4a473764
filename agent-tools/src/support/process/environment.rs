//! Variables that the host gives to a program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;

#[derive(Clone, Default)]
pub(crate) struct Environment(pub(crate) BTreeMap<OsString, OsString>);

// The values may be secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
