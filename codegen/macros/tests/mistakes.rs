//! Each kind of mistake in a spec stops the build, and says where it is.

use std::path::Path;

use nvd_mcp_codegen::{Mistake, SpecFile, check, schema::Folder};

/// The message for each file of `tests/mistakes/`, which adds one mistake to `base.yaml`.
const MESSAGES: &[&str] = &[
    "default_above_maximum.yaml:9:48: the default 121 is above the maximum 120",
    "duplicate_key.yaml:10:7: duplicate mapping key `word` is not allowed here",
    "duplicate_nvd_name.yaml:10:7: duplicate NVD parameter `q`; two parameters may share one \
     only if one `excludes` the other",
    "duplicate_tool.yaml:9:11: duplicate tool `get`",
    "enum_default_that_is_no_value.yaml:4:14: unknown value `smal`; did you mean `small`?",
    "enums_that_share_a_value.yaml:6:19: `low` is in two of these enums",
    "field_that_the_record_lacks.yaml:8:16: invalid example: Input validation error: fields \
     names the unknown key \"summary\". Did you mean id? Choose from id.",
    "filter_of_both_kinds.yaml:9:45: a filter with `nvd` is the mirror's too",
    "instruction_with_a_parameter.yaml:1:16: unknown parameter `cveId`",
    "invalid_example.yaml:10:16: invalid example: Input validation error: since \"2024-02-31\" \
     is not a possible date in year-month-day order. Use YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ, \
     such as 2024-03-04.",
    "key_that_the_schema_lacks.yaml:5:36: unknown key of NVD's schema `vulnStatuss`; did you \
     mean `vulnStatus`?",
    "no_handler.yaml:2:11: `put` has no handler; write a function of that name and list it \
     under `handlers`",
    "page_default_above_maximum.yaml:8:21: the default 60 is above the maximum 50",
    "path_that_the_schema_lacks.yaml:5:40: unknown key of NVD's schema `uri`; did you mean \
     `url`?",
    "prompt_names_no_tool.yaml:5:13: unknown tool `gets`",
    "rule_names_no_parameter.yaml:11:23: unknown parameter `wrod`; did you mean `word`?",
    "scope_without_a_verb.yaml:3:12: a scope is a noun, a colon, and one of read, download, \
     write and create",
    "type_that_the_schema_contradicts.yaml:5:7: `published` is string in NVD's schema, which \
     this field's type does not match",
    "unknown_key.yaml:9:48: unknown field `requierd`, expected one of `description`, `type`, \
     `list`, `required`, `default`, `min`, `max`, `values`, `aliases`, `open`, `nvd`, `mirror`, \
     `ifEmpty`",
    "unknown_setting.yaml:9:31: unknown numeric setting `MAX_IDS`; did you mean `TTL`?",
    "unknown_type.yaml:9:18: unknown type `CveID`; did you mean `CveId`?",
];

/// Checks the file as the macro `dispatch!` does, with a handler for the tool `get`.
fn check_file(name: &str) -> Result<(), Mistake> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = package.join("tests/mistakes");
    let mut files = SpecFile::read(&root, "base.yaml")?;
    files.extend(SpecFile::read(&root, name)?);
    let mut schemas = Folder(package.join("../../spec/nvd"));
    check(&files, &mut schemas, Some(&["get".to_owned()]))?;
    Ok(())
}

#[test]
fn each_mistake_is_named_with_its_file_line_and_column() {
    for expected in MESSAGES {
        let (name, _) = expected.split_once(':').unwrap();
        assert_eq!(check_file(name).unwrap_err().to_string(), *expected);
    }
}

#[test]
#[ignore = "compiles the generator once more"]
fn both_macros_turn_a_mistake_into_a_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
