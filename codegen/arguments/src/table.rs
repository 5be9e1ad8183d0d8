//! What the spec says about a tool's parameters, as static data.

/// The parameters of a tool, or of an object inside its arguments.
#[derive(Debug)]
pub struct Group {
    pub params: &'static [Param],
    pub rules: &'static [Rule],
}

impl Group {
    /// Lists the parameters' names with commas, for a message.
    pub(crate) fn listed_names(&self) -> String {
        let names: Vec<_> = self.params.iter().map(|param| param.name).collect();
        names.join(", ")
    }
}

/// One parameter of a tool, or one member of an object inside its arguments.
#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub default: Option<Literal>,
    pub on_mirror: OnMirror,
}

/// What the mirror allows that NVD's API does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnMirror {
    /// Both allow the same values.
    Same,
    /// The API has no such parameter.
    Only,
    /// The mirror allows an integer to go up to this higher maximum.
    UpTo(u64),
}

/// A default value as the spec writes it.
#[derive(Debug, Clone, Copy)]
pub enum Literal {
    Boolean(bool),
    Integer(u64),
}

/// The type of a parameter, with its bounds. Every bound is inclusive.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Boolean,
    Integer {
        min: u64,
        max: Bound,
    },
    /// A number that may have a fraction.
    Number {
        min: u64,
        max: u64,
    },
    /// Free text, whose length is counted in characters.
    Text {
        min: u64,
        max: Bound,
        form: TextForm,
    },
    Choice(Choices),
    Format(Format),
    /// A list of at most `max` items.
    List {
        item: &'static Kind,
        max: Bound,
    },
    /// A selection from these keys of the record that the tool returns.
    Fields(&'static [&'static str]),
    /// An object with parameters of its own.
    Group(&'static Group),
}

/// How free text is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextForm {
    /// Its line breaks become spaces.
    Line,
    /// It is a line that is searched for, and so needs a letter or a digit.
    Keyword,
    /// It keeps its lines and their indentation.
    Document,
}

/// A kind of text that has a parser of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    CveId,
    CweId,
    Uuid,
    /// A CPE name, or the start of one.
    Cpe,
    /// A CPE name of one version of one product.
    VersionedCpe,
    CvssVector,
    /// A day, with or without a time.
    Date,
    /// A calendar day, which becomes the window that covers it.
    Day,
}

/// The values that a parameter can take.
#[derive(Debug, Clone, Copy)]
pub struct Choices {
    pub values: &'static [&'static str],
    /// Each pair is another spelling and the value that it stands for.
    pub aliases: &'static [(&'static str, &'static str)],
    /// Whether other values pass too, because NVD adds them without notice.
    pub open: bool,
}

/// An upper limit, which a setting may lower.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    pub ceiling: u64,
    /// The index, among the settings' values, of the one that may lower the limit.
    pub setting: Option<usize>,
}

impl Bound {
    /// Returns the limit that is in force with these values of the settings.
    pub fn under(self, settings: &[u64]) -> u64 {
        match self.setting.and_then(|index| settings.get(index)) {
            Some(&value) => value.min(self.ceiling),
            None => self.ceiling,
        }
    }
}

/// A rule across parameters, each given by its index in the group.
#[derive(Debug)]
pub enum Rule {
    /// If `param` is set, `other` must be set too.
    Needs { param: usize, other: usize },
    /// If `param` is set, `other` must not be.
    Excludes { param: usize, other: usize },
    /// At least one of these must be set.
    AtLeastOne(&'static [usize]),
    /// Exactly one of these must be set.
    ExactlyOne(&'static [usize]),
    /// Two dates must be in order, and span at most `max_days` unless the mirror answers.
    Window {
        start: usize,
        end: usize,
        max_days: Bound,
    },
    /// A severity and a vector must fit the chosen version of CVSS.
    Cvss {
        version: usize,
        severity: usize,
        vector: usize,
    },
}
