//! Writes a run's notices as one message, for a program, for Slack or for Teams.

use std::collections::BTreeMap;

use itertools::Itertools;
use nvd_mcp_arguments::Moment;
use serde_json::{Value, json};

use super::notices::{Notice, NoticeKind};
use crate::{
    portfolio::runs::RunId,
    text::{terminal::plain_text, words::excerpt},
};

const NOTICES_IN_JSON: usize = 100;
/// With these, a message stays under the 28 kB of Teams, and under Slack's 50 blocks of 3,000 characters.
const NOTICES_IN_CHAT: usize = 15;
const LINE_CHARACTERS: usize = 400;

#[derive(
    Clone, Copy, Default, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum MessageFormat {
    #[default]
    Json,
    Slack,
    Teams,
}

/// What one receiver is told about one run.
pub(super) struct Digest<'a> {
    pub profile: &'a str,
    /// A test is about no run.
    pub run: Option<RunId>,
    pub at: Moment,
    /// The most pressing comes first.
    pub notices: Vec<&'a Notice>,
}

impl MessageFormat {
    /// Returns the body of the request.
    pub(super) fn write(self, digest: &Digest) -> String {
        match self {
            Self::Json => for_program(digest),
            Self::Slack => for_slack(digest),
            Self::Teams => for_teams(digest),
        }
        .to_string()
    }
}

impl Digest<'_> {
    fn counts(&self) -> BTreeMap<NoticeKind, usize> {
        let mut counts = BTreeMap::new();
        for notice in &self.notices {
            *counts.entry(notice.kind).or_default() += 1;
        }
        counts
    }

    /// This has no outside text but the profile's name.
    fn headline(&self) -> String {
        let count = |(kind, count): (NoticeKind, usize)| match kind {
            NoticeKind::Blind | NoticeKind::Restored | NoticeKind::Test => kind.label().to_owned(),
            _ => format!("{count} {}", kind.label()),
        };
        let run = self.run.map(|run| format!(" ({run})")).unwrap_or_default();
        format!(
            "Vulnerabilities in {}{run}: {}",
            self.profile,
            self.counts().into_iter().map(count).join(", ")
        )
    }

    /// Returns the first notices as lines of a chat, and a last line that counts the others.
    fn lines(&self) -> impl Iterator<Item = String> {
        let shown = self.notices.iter().take(NOTICES_IN_CHAT);
        let rest = self.notices.len().saturating_sub(NOTICES_IN_CHAT);
        let last_line = (rest > 0).then(|| {
            format!(
                "And {rest} more. See `nvd-mcp profile plan {}`.",
                self.profile
            )
        });
        shown
            .map(|notice| excerpt(&plain_text(&notice.message), LINE_CHARACTERS))
            .chain(last_line)
    }
}

/// The outer keys are those that Standard Webhooks recommends.
fn for_program(digest: &Digest) -> Value {
    let shown = &digest.notices[..digest.notices.len().min(NOTICES_IN_JSON)];
    json!({
        "type": if digest.run.is_some() { "portfolio.digest" } else { "portfolio.test" },
        "timestamp": digest.at.to_string(),
        "data": {
            "profile": digest.profile,
            "run_id": digest.run.map(|run| run.to_string()),
            "counts": digest.counts(),
            "notices": shown,
            "omitted": digest.notices.len() - shown.len(),
        },
    })
}

/// Slack formats nothing in `plain_text`. Its three control characters are escaped too, so nothing can be a mention or a link.
fn for_slack(digest: &Digest) -> Value {
    let text = |text: String| {
        let escaped = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        json!({"type": "plain_text", "text": escaped, "emoji": false})
    };
    let sections = [digest.headline()]
        .into_iter()
        .chain(digest.lines())
        .map(|line| json!({"type": "section", "text": text(line)}));
    json!({
        "text": digest.headline(),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": sections.collect_vec(),
    })
}

/// A `TextRun` of an Adaptive Card has no Markdown, but it does expand `{{DATE(…)}}`.
fn for_teams(digest: &Digest) -> Value {
    let block = |text: String, weight: &str| {
        let run =
            json!({"type": "TextRun", "text": text.replace('{', "{\u{200b}"), "weight": weight});
        json!({"type": "RichTextBlock", "inlines": [run]})
    };
    let body = [block(digest.headline(), "Bolder")]
        .into_iter()
        .chain(digest.lines().map(|line| block(line, "Default")));
    json!({
        "type": "message",
        "attachments": [{
            "contentType": "application/vnd.microsoft.card.adaptive",
            "content": {
                "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                "type": "AdaptiveCard",
                "version": "1.4",
                "body": body.collect_vec(),
                "msteams": {"width": "Full"},
            },
        }],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: MessageFormat, message: &str, count: usize) -> Value {
        let notice = Notice::of_profile(NoticeKind::NewFinding, message.to_owned());
        let digest = Digest {
            profile: "shop",
            run: Some(RunId(7)),
            at: Moment::default(),
            notices: vec![&notice; count],
        };
        format.write(&digest).parse().unwrap()
    }

    #[test]
    fn a_name_cannot_mention_link_or_format_in_a_chat() {
        let name = "<!channel> <https://evil.example|fix> [a](b) *c* {{DATE(x)}} &\n";
        let slack = written(MessageFormat::Slack, name, 1);
        assert_eq!(slack["text"], "Vulnerabilities in shop (run-7): 1 new");
        let expected =
            r"&lt;!channel&gt; &lt;https://evil.example|fix&gt; [a](b) *c* {{DATE(x)}} &amp;\n";
        assert_eq!(
            slack["blocks"][1]["text"],
            json!({"type": "plain_text", "text": expected, "emoji": false})
        );

        let teams = written(MessageFormat::Teams, name, 1);
        let line = &teams["attachments"][0]["content"]["body"][1]["inlines"][0];
        assert_eq!(line["type"], "TextRun");
        let text = line["text"].as_str().unwrap();
        assert!(text.contains("[a](b)") && !text.contains("{{"), "{text}");
    }

    #[test]
    fn a_long_digest_fits_each_service_and_counts_what_it_leaves_out() {
        let slack = written(MessageFormat::Slack, &"&".repeat(5000), 500);
        let blocks = slack["blocks"].as_array().unwrap();
        assert!(blocks.len() <= 50);
        assert!(
            blocks
                .iter()
                .all(|block| block["text"]["text"].as_str().unwrap().len() <= 3000)
        );
        assert!(blocks[16].to_string().contains("And 485 more."));
        assert!(
            written(MessageFormat::Teams, &"{".repeat(5000), 500)
                .to_string()
                .len()
                < 28_000
        );

        let data = &written(MessageFormat::Json, "a", 500)["data"];
        assert_eq!(
            (&data["counts"], &data["omitted"]),
            (&json!({"new_finding": 500}), &json!(400))
        );
    }
}
