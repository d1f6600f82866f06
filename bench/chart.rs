//! The README's chart.

use crate::measure::round;

/// Bars on one linear scale from zero; `ours` are coloured.
pub fn svg(title: &str, bars: &[(&str, f64)], ours: &[&str]) -> String {
    let longest = bars.iter().map(|&(_, value)| value).fold(0.0, f64::max);
    let height = 56 + 28 * bars.len();
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="26" font-weight="bold">{title}</text>
"##
    );
    for (row, (name, value)) in bars.iter().enumerate() {
        let top = 44 + 28 * row;
        let width = value / longest * 430.0;
        let baseline = top + 15;
        let end = 266.0 + width;
        let value = round(*value);
        let fill = if ours.contains(name) { "#0b7a53" } else { "#9aa3ad" };
        let label = name.replace('`', "");
        svg += &format!(
            r#"<text x="250" y="{baseline}" text-anchor="end">{label}</text>
<rect x="260" y="{top}" width="{width:.1}" height="20" fill="{fill}"/>
<text x="{end:.1}" y="{baseline}">{value}</text>
"#
        );
    }
    svg + "</svg>\n"
}
