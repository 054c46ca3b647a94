//! The manual page and the completion scripts, made from the definition of the command line.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::{Arguments, Generated};
use crate::failure::Failure;
use crate::text;

pub fn generate(what: Generated) -> Result<ExitCode, Failure> {
    let mut output = Vec::new();
    let mut complete =
        |shell| clap_complete::generate(shell, &mut public_commands(), "omphip", &mut output);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Man => write_manual(&mut output).map_err(Failure::output)?,
    }
    text::print(&String::from_utf8_lossy(&output))?;
    Ok(ExitCode::SUCCESS)
}

/// The command line without its hidden subcommands, which completion scripts would offer.
fn public_commands() -> clap::Command {
    let all = Arguments::command();
    clap::Command::new("omphip")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .subcommands(all.get_subcommands().filter(|c| !c.is_hide_set()).cloned())
}

/// One page that holds the options of every subcommand.
fn write_manual(output: &mut Vec<u8>) -> io::Result<()> {
    let page = clap_mangen::Man::new(Arguments::command());
    page.render_title(output)?;
    page.render_name_section(output)?;
    page.render_synopsis_section(output)?;
    page.render_description_section(output)?;
    for command in public_commands().get_subcommands() {
        let name = format!("omphip {}", command.get_name());
        let page = clap_mangen::Man::new(command.clone().bin_name(&name));
        let mut sections = Vec::new();
        page.render_synopsis_section(&mut sections)?;
        page.render_description_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        writeln!(output, ".SH \"{}\"", name.to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            let is_heading = line.starts_with(".SH");
            writeln!(output, "{}", if is_heading { ".PP" } else { line })?;
        }
    }
    page.render_version_section(output)
}
