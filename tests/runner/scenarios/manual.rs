//! The manual's links and paths lead somewhere, in the checkout and in an installation, and its commands work.

#[path = "manual/building.rs"]
mod building;
#[path = "manual/page.rs"]
mod page;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use omphip_tests::{Launch, Result, Stop, Suite, product};
use page::{Mention, Page};
use tempfile::TempDir;

const INDEX: &str = "docs/README.md";

pub fn register(suite: &mut Suite) {
    suite.test("links_work_in_the_checkout", || {
        fail_on(Manual::read(product::root())?.broken_links())
    });
    suite.test("links_work_when_installed", links_work_when_installed);
    suite.test("index_lists_every_page", || {
        fail_on(Manual::read(product::root())?.unlisted_pages())
    });
    suite.test("source_paths_exist", || {
        fail_on(Manual::read(product::root())?.missing_sources())
    });
    suite.on_stacks(
        "the_commands_for_building_work",
        "hip6.4",
        building::commands_work,
    );
    suite.test("faults_are_found", faults_are_found);
}

fn fail_on(faults: Vec<String>) -> Result {
    if faults.is_empty() {
        return Ok(());
    }
    Err(Stop::failed(faults.join("\n")))
}

fn links_work_when_installed() -> Result {
    let prefix = TempDir::new()?;
    let root = prefix.path().join("share/doc/omphip");
    fs::create_dir_all(root.join("docs"))?;
    fs::write(root.join("docs/of-an-earlier-release.md"), "")?;
    Launch::on_host(product::root().join("packaging/install"))
        .arg(product::cli()?.with_file_name(""))
        .arg(prefix.path())
        .run()?
        .success()?;
    let (installed, checkout) = (Manual::read(&root)?, Manual::read(product::root())?);
    assert_eq!(
        Vec::from_iter(installed.pages.keys()),
        Vec::from_iter(checkout.pages.keys())
    );
    fail_on(installed.broken_links())
}

/// The control: a small manual with one fault of each kind, beside the right forms.
fn faults_are_found() -> Result {
    let scratch = TempDir::new()?;
    let root = scratch.path().join("root");
    fs::create_dir_all(root.join("docs"))?;
    fs::write(scratch.path().join("outside.md"), "")?;
    let readme = "\
# Top
[good](docs/a.md#a-blocks-life_time) [good](docs/a.md#twice-1) [good](#top) [good](docs)
[anchor](docs/a.md#twice-2)
![file](gone.svg)
[escape](../outside.md)
`[no link](gone.md)` `docs/a.md` `docs/NAME.md` `docs/gone.md`
";
    let page = "# A block's `life_time`\n## Twice\n## Twice\n";
    for (file, text) in [
        ("README.md", readme),
        (INDEX, "[listed](a.md)"),
        ("docs/a.md", page),
        ("docs/b.md", ""),
    ] {
        fs::write(root.join(file), text)?;
    }
    let manual = Manual::read(&root)?;
    assert_eq!(
        manual.broken_links(),
        [
            "README.md:3: docs/a.md#twice-2: the page has no such heading",
            "README.md:4: gone.svg: no such file",
            "README.md:5: ../outside.md: no such file",
        ]
    );
    assert_eq!(
        manual.missing_sources(),
        ["README.md:6: docs/gone.md: no such file"]
    );
    assert_eq!(
        manual.unlisted_pages(),
        ["docs/b.md is not listed in docs/README.md"]
    );
    Ok(())
}

/// `README.md` and the pages under `docs/`, by their paths from `root`.
struct Manual {
    root: PathBuf,
    pages: BTreeMap<PathBuf, Page>,
}

impl Manual {
    fn read(root: &Path) -> Result<Self> {
        let found = Launch::on_host("find")
            .args(["README.md", "docs", "-name", "*.md"])
            .directory(root)
            .run()?;
        let mut pages = BTreeMap::new();
        for path in found.success()?.stdout.lines() {
            let markdown = fs::read_to_string(root.join(path))?;
            pages.insert(path.into(), Page::parse(&markdown));
        }
        let root = root.canonicalize()?;
        Ok(Self { root, pages })
    }

    /// The file that a link on `page` leads to, if it exists under the root.
    fn resolve(&self, page: &Path, link: &str) -> Option<PathBuf> {
        let file = match link.split('#').next()? {
            "" => page.to_owned(),
            relative => page.with_file_name(relative),
        };
        let file = self.root.join(file).canonicalize().ok()?;
        Some(file.strip_prefix(&self.root).ok()?.to_owned())
    }

    fn broken_links(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (path, page) in &self.pages {
            for link in page.links.iter().filter(|link| !link.text.contains("://")) {
                let Some(file) = self.resolve(path, &link.text) else {
                    faults.push(describe(path, link, "no such file"));
                    continue;
                };
                if let Some((_, anchor)) = link.text.split_once('#')
                    && !(self.pages.get(&file)).is_some_and(|page| page.anchors.contains(anchor))
                {
                    faults.push(describe(path, link, "the page has no such heading"));
                }
            }
        }
        faults
    }

    fn unlisted_pages(&self) -> Vec<String> {
        let index = Path::new(INDEX);
        let links = self.pages[index].links.iter();
        let listed = Vec::from_iter(links.filter_map(|link| self.resolve(index, &link.text)));
        self.pages
            .keys()
            .filter(|page| !page.ends_with("README.md") && !listed.contains(page))
            .map(|page| format!("{} is not listed in {INDEX}", page.display()))
            .collect()
    }

    fn missing_sources(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (path, page) in &self.pages {
            for word in &page.code_words {
                if self.names_a_source(&word.text) && !self.root.join(&word.text).exists() {
                    faults.push(describe(path, word, "no such file"));
                }
            }
        }
        faults
    }

    /// Whether a word is a path into one of the checkout's folders. Capitals and wildcards mark a
    /// placeholder, as in `tests/stacks/NAME.conf`, and `target/` holds what a build makes.
    fn names_a_source(&self, word: &str) -> bool {
        let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '/' | '.' | '_' | '-');
        word.chars().all(is_plain)
            && word.split_once('/').is_some_and(|(folder, _)| {
                !matches!(folder, "" | "." | ".." | "target") && self.root.join(folder).is_dir()
            })
    }
}

fn describe(page: &Path, mention: &Mention, fault: &str) -> String {
    let Mention { line, text } = mention;
    format!("{}:{line}: {text}: {fault}", page.display())
}
