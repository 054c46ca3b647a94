//! What one Markdown page refers to, and which anchors it offers.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A link's destination, or a word in code, with the line on which it stands.
pub struct Mention {
    pub line: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Page {
    pub anchors: BTreeSet<String>,
    /// The destinations of links and images.
    pub links: Vec<Mention>,
    /// The words of code spans and code blocks.
    pub code_words: Vec<Mention>,
}

impl Page {
    pub fn parse(markdown: &str) -> Self {
        let line_at = |offset: usize| markdown[..offset].matches('\n').count() + 1;
        let mut page = Self::default();
        let mut heading: Option<String> = None;
        let mut is_in_code_block = false;
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            let line = line_at(range.start);
            if let (Some(heading), Event::Text(text) | Event::Code(text)) = (&mut heading, &event) {
                heading.push_str(text);
            }
            match event {
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::End(TagEnd::Heading(_)) => {
                    page.add_anchor(&heading.take().unwrap_or_default());
                }
                Event::Start(Tag::CodeBlock(_)) => is_in_code_block = true,
                Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    let text = dest_url.into_string();
                    page.links.push(Mention { line, text });
                }
                Event::Code(code) => page.add_code(line, &code),
                Event::Text(code) if is_in_code_block => page.add_code(line, &code),
                _ => {}
            }
        }
        page
    }

    /// Names the anchor as GitHub does: in lower case, with hyphens for spaces, with no other
    /// punctuation, and with a number if an earlier heading has taken the name.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
        let mut candidate = name.clone();
        let mut repeats = 0;
        while !self.anchors.insert(candidate) {
            repeats += 1;
            candidate = format!("{name}-{repeats}");
        }
    }

    fn add_code(&mut self, first_line: usize, code: &str) {
        for (line, text) in (first_line..).zip(code.lines()) {
            let words = text.split([' ', '"', '(', ')']).map(String::from);
            self.code_words
                .extend(words.map(|text| Mention { line, text }));
        }
    }
}
