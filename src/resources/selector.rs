//! Label selectors, in kubectl's syntax and as objects.

use std::{collections::BTreeMap, str::FromStr};

use serde::Deserialize;

use super::{Meta, Pairs};

/// Requirements that must all hold. The empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "LabelSelector")]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    label: String,
    /// `None` stands for any value.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    /// Whether the object with this metadata is selected.
    pub fn matches(&self, meta: &Meta) -> bool {
        self.selects(&meta.labels)
    }

    /// Whether an object with these labels is selected.
    pub fn selects(&self, labels: &Pairs) -> bool {
        self.0.iter().all(|Requirement { label, values, negated }| {
            let is_listed = |value: &str| values.as_ref().is_none_or(|values| values.iter().any(|v| v == value));
            labels.get(label).is_some_and(is_listed) != *negated
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LabelSelector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Expression>,
}

#[derive(Deserialize)]
struct Expression {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl From<LabelSelector> for Selector {
    fn from(LabelSelector { match_labels, match_expressions }: LabelSelector) -> Self {
        let labels = match_labels.into_iter();
        let labels = labels.map(|(label, value)| Requirement { label, values: Some(vec![value]), negated: false });
        let expressions = match_expressions.into_iter().map(|Expression { key, operator, values }| Requirement {
            label: key,
            values: matches!(operator, Operator::In | Operator::NotIn).then_some(values),
            negated: matches!(operator, Operator::NotIn | Operator::DoesNotExist),
        });
        Self(labels.chain(expressions).collect())
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_parentheses = false;
        text.split(|c| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        })
        .map(|term| {
            requirement(term.trim())
                .ok_or_else(|| format!("cannot parse {term:?}; write a=b, a!=b, a, !a, a in (b,c) or a notin (b,c)"))
        })
        .collect::<Result<_, _>>()
        .map(Self)
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let (label, values, negated) = if let Some((head, list)) = term.split_once('(') {
        let (label, operator) = head.trim_end().rsplit_once(' ')?;
        let negated = match operator {
            "in" => false,
            "notin" => true,
            _ => return None,
        };
        (label, Some(list.strip_suffix(')')?), negated)
    } else if let Some((label, value)) = term.split_once("!=") {
        (label, Some(value), true)
    } else if let Some((label, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (label, Some(value), false)
    } else {
        (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
    };
    let label = label.trim().to_owned();
    let values: Option<Vec<String>> = values.map(|list| list.split(',').map(|v| v.trim().to_owned()).collect());
    let is_word = |word: &String| word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./".contains(&b));
    let is_valid = !label.is_empty() && is_word(&label) && values.iter().flatten().all(is_word);
    is_valid.then_some(Requirement { label, values, negated })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_match_as_in_kubectl() {
        let meta: Meta = serde_json::from_value(json!({"labels": {"a": "1", "x.io/b": ""}})).unwrap();
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&meta);
        for text in ["", "a=1", "a == 1", "a!=2", "c!=1", "a,!c", "x.io/b=", "a in (0, 1),c notin (1,2)"] {
            assert!(matches(text), "{text}");
        }
        for text in ["a=2", "a!=1", "c", "!a", "c=", "a in (2,3)", "a notin (1)", "a=1,c"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn an_object_says_the_same_as_the_text() {
        let expressions = json!([
            {"key": "b", "operator": "In", "values": ["1", "2"]},
            {"key": "c", "operator": "NotIn", "values": ["3"]},
            {"key": "d", "operator": "Exists"},
            {"key": "e", "operator": "DoesNotExist"},
        ]);
        let selector = Selector::deserialize(json!({"matchLabels": {"a": "1"}, "matchExpressions": expressions}));
        assert_eq!(selector.unwrap(), "a=1,b in (1,2),c!=3,d,!e".parse().unwrap());
    }

    #[test]
    fn malformed_selectors_are_errors() {
        for text in ["=1", "a,", "a in (1", "a of (1)", "a=1=2", "!a=1", "a b", "(", "é"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
