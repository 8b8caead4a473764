//! A project with one bug, and the tools to fix it.

use std::path::Path;
use std::{fs, io};

use agent_core::{Catalog, tools};
use agent_tools::files::Files;
use agent_tools::shell::Shell;
use tempfile::TempDir;

pub const SYSTEM: &str = "You fix code with the tools. Read a file before you edit it.";
pub const TASK: &str =
    "area() in shapes.py is wrong. Read shapes.py, fix it, then run `python3 -B -m unittest`.";

const SHAPES: &str = "\
def area(width: int, height: int) -> int:
    return width + height
";
const TESTS: &str = "\
import unittest

from shapes import area


class Shapes(unittest.TestCase):
    def test_area(self) -> None:
        self.assertEqual(area(3, 4), 12)
";

pub fn create() -> io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("shapes.py"), SHAPES)?;
    fs::write(folder.path().join("test_shapes.py"), TESTS)?;
    Ok(folder)
}

pub fn tools(folder: &Path) -> io::Result<Catalog> {
    Ok(tools![Files = Files::new(folder)?, Shell = Shell::new(folder)])
}
