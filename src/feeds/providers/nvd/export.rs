//! Writes NVD's tables in the format of its feeds, or as JSON Lines.

use nvd_mcp_arguments::Moment;

use crate::{
    feeds::export::Exporter,
    host::store::StoreError,
    mirror::{Feed, Table},
};

/// Every id sorts after this text.
const BEFORE_ALL_IDS: &str = "";
/// Every id sorts before this text.
const AFTER_ALL_IDS: &str = "\u{10ffff}";

/// Writes every table. Only a whole table goes out as feeds, because a feed says that it is whole.
pub fn write_tables(exporter: &Exporter) -> Result<(), StoreError> {
    for table in Table::ALL {
        let mut first_id = BEFORE_ALL_IDS.to_owned();
        if let Some(whole) = exporter.snapshot.state.table_summary(table).whole {
            for feed in Feed::all(table, whole.as_of) {
                let end_id = match feed {
                    Feed::Year(year) => format!("CVE-{}-", year + 1),
                    _ => AFTER_ALL_IDS.to_owned(),
                };
                write_feed(exporter, feed, whole.as_of, &first_id, &end_id)?;
                first_id = end_id;
            }
        }
        write_lines(exporter, table, &first_id)?;
    }
    Ok(())
}

/// Writes the records from `first_id` up to, but not including, `end_id` in NVD's envelope.
fn write_feed(
    exporter: &Exporter,
    feed: Feed,
    as_of: Moment,
    first_id: &str,
    end_id: &str,
) -> Result<(), StoreError> {
    let table = feed.table();
    let records = exporter
        .snapshot
        .records_between(table, [first_id, end_id])?;
    let count = records.len();
    let endpoint = table.endpoint();
    exporter.write_text(&format!("{feed}.json"), count, |out| {
        write!(
            out,
            r#"{{"resultsPerPage":{count},"startIndex":0,"totalResults":{count},"#
        )?;
        write!(out, r#""format":"{}","version":"2.0","#, table.format())?;
        write!(out, r#""timestamp":"{as_of}","{}":["#, endpoint.list)?;
        for (index, json) in records.enumerate() {
            let separator = if index > 0 { "," } else { "" };
            write!(out, "{separator}\n{{\"{}\":{}}}", endpoint.item, json?)?;
        }
        writeln!(out, "]}}")?;
        Ok(())
    })
}

/// Writes the records from `first_id` on as JSON Lines, if there are any.
fn write_lines(exporter: &Exporter, table: Table, first_id: &str) -> Result<(), StoreError> {
    let records = exporter
        .snapshot
        .records_between(table, [first_id, AFTER_ALL_IDS])?;
    let count = records.len();
    if count == 0 {
        return Ok(());
    }
    exporter.write_text(&format!("{}.jsonl", table.name()), count, |out| {
        for json in records {
            writeln!(out, "{}", json?)?;
        }
        Ok(())
    })
}
