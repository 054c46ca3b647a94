//! The results as Markdown tables, and as a plot.

use crate::samples::Samples;
use std::fmt::Write;

/// A column that is compared with a table's first.
pub struct Column {
    pub series: &'static str,
    pub heading: &'static str,
    /// Whether this value is good enough beside that base, where there is a target.
    pub target: Option<fn(f64, f64) -> bool>,
}

pub fn column(series: &'static str, heading: &'static str) -> Column {
    Column {
        series,
        heading,
        target: None,
    }
}

pub fn with_target(
    series: &'static str,
    heading: &'static str,
    target: fn(f64, f64) -> bool,
) -> Column {
    Column {
        series,
        heading,
        target: Some(target),
    }
}

struct Point {
    measure: String,
    ratio: f64,
    /// As its table shows it, without the difference.
    cell: String,
    stock: Option<f64>,
}

#[derive(Default)]
pub struct Report {
    pub missed: Vec<String>,
    points: Vec<Point>,
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| | {} |", columns.join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len()));
}

/// omphip's ratio for each measure that more than one stack has.
pub fn side_by_side(reports: &[(&str, Report)]) {
    let stacks: Vec<_> = reports.iter().rev().map(|(stack, _)| *stack).collect();
    let mut rows: Vec<(&str, Vec<&str>)> = Vec::new();
    for (_, report) in reports {
        for Point { measure, .. } in &report.points {
            let cells = reports.iter().rev().map(|(_, report)| {
                let point = report.points.iter().find(|point| point.measure == *measure);
                point.map_or("", |point| &point.cell)
            });
            let is_shared = cells.clone().filter(|cell| !cell.is_empty()).count() > 1;
            if is_shared && rows.iter().all(|(known, _)| known != measure) {
                rows.push((measure, cells.collect()));
            }
        }
    }
    if !rows.is_empty() {
        heading("Every stack: omphip as a ratio to native", &stacks);
    }
    for (measure, cells) in rows {
        println!("| {measure} | {} |", cells.join(" | "));
    }
}

impl Report {
    pub fn verdict(&mut self, what: &str, met: bool) -> &'static str {
        if met {
            return "";
        }
        self.missed.push(what.into());
        " **missed**"
    }

    /// A row for each measure of bytes that was taken before and after a million steps.
    pub fn growth(&mut self, samples: &Samples) {
        for measure in samples.measures() {
            let [before, after] = ["before", "after"].map(|when| samples.median(measure, when));
            let bytes = before
                .zip(after)
                .map_or(f64::NAN, |(before, after)| after - before);
            // Far less than a byte a step.
            println!(
                "| {measure} | {bytes:+.0} B{} |",
                self.verdict(measure, bytes < 65536.0)
            );
        }
    }

    /// Times in nanoseconds: the base, and each other column as a ratio to it.
    pub fn ratios(&mut self, title: &str, samples: &Samples, base: Column, columns: &[Column]) {
        let headings = [&base]
            .into_iter()
            .chain(columns)
            .map(|column| column.heading);
        heading(title, &headings.collect::<Vec<_>>());
        // Counts have a table of their own.
        for measure in samples
            .measures()
            .filter(|name| !name.starts_with("packets: "))
        {
            let ratio_of = |series| samples.ratio(measure, series, base.series);
            let Some(base) = samples.median(measure, base.series) else {
                continue;
            };
            let mut row = format!("| {measure} | {base:.0} ns |");
            for column in columns {
                let Some(ratio) = ratio_of(column.series) else {
                    row.push_str(" |");
                    continue;
                };
                let value = ratio * base;
                let met = column.target.is_none_or(|target| target(value, base));
                let verdict = self.verdict(&format!("{measure} ({})", column.heading), met);
                let _ = write!(row, " {ratio:.2} × ({:+.0} ns){verdict} |", value - base);
                if column.series == "omphip" && column.target.is_some() {
                    self.points.push(Point {
                        measure: measure.into(),
                        ratio,
                        cell: format!("{ratio:.2} ×{verdict}"),
                        stock: ratio_of("stock"),
                    });
                }
            }
            println!("{row}");
        }
    }

    /// Every ratio that has a target, on a logarithmic axis.
    pub fn plot(&self, title: &str) -> String {
        const LEFT: f64 = 400.0;
        const OCTAVE: f64 = 45.0;
        const TICKS: [(f64, &str); 6] = [
            (0.0625, "1/16"),
            (0.25, "1/4"),
            (1.0, "1"),
            (2.0, "2"),
            (4.0, "4"),
            (16.0, "16"),
        ];
        let x = |ratio: f64| LEFT + 20.0 + (ratio.log2().clamp(-5.0, 5.0) + 5.0) * OCTAVE;
        let bottom = 70 + 18 * self.points.len();
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='900' height='{}' font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='10' y='20' font-size='14' font-weight='bold'>{title}</text>\n\
             <text x='10' y='40'><tspan fill='#0072b2'>● omphip</tspan>   <tspan dx='12' fill='#d55e00'>○ OpenMP memory without it</tspan></text>\n\
             <text x='{}' y='{}' text-anchor='middle'>time, as a ratio to the base of its table (left is faster)</text>\n",
            bottom + 40,
            x(1.0),
            bottom + 32,
        );
        for (ratio, label) in TICKS {
            let (x, colour) = (x(ratio), if ratio == 1.0 { "#444" } else { "#ddd" });
            let _ = writeln!(svg, "<path d='M{x} 52V{bottom}' stroke='{colour}'/>");
            let _ = writeln!(
                svg,
                "<text x='{x}' y='{}' text-anchor='middle'>{label}</text>",
                bottom + 14
            );
        }
        for (point, y) in self.points.iter().zip((66..).step_by(18)) {
            let _ = writeln!(
                svg,
                "<text x='{LEFT}' y='{}' text-anchor='end'>{}</text>",
                y + 4,
                point.measure
            );
            let mut dot = |ratio, style| {
                writeln!(svg, "<circle cx='{:.1}' cy='{y}' r='4' {style}/>", x(ratio))
            };
            point
                .stock
                .map(|ratio| dot(ratio, "fill='none' stroke='#d55e00' stroke-width='1.5'"));
            let _ = dot(point.ratio, "fill='#0072b2'");
        }
        svg + "</svg>\n"
    }
}
