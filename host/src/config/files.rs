//! A pipeline's `files`: the two roots, and whether to delete.

use std::fmt;
use std::path::PathBuf;

use secrecy::SecretString;
use url::Url;

use super::node::{Node, Section};
use super::shown_path;
use crate::error::{Error, Result, printable};

const BUCKET_KEYS: &[&str] =
    &["url", "endpoint", "region", "access_key_id", "secret_access_key", "session_token", "instance_credentials"];
const ROOT: &str = r#"a folder, "s3://BUCKET/PREFIX", or a table with such a `url`"#;

#[derive(Clone, Debug)]
pub struct Files {
    pub from: Root,
    pub to: Root,
    /// Delete from `to` the files that rows no longer name.
    pub delete: bool,
}

#[derive(Clone, Debug)]
pub enum Root {
    Folder(PathBuf),
    Bucket(Box<Bucket>),
}

#[derive(Clone, Debug)]
pub struct Bucket {
    pub name: String,
    pub prefix: object_store::path::Path,
    /// `None` is Amazon's.
    pub endpoint: Option<Url>,
    pub region: String,
    /// Their absence is an error only to the commands that open the bucket.
    pub credentials: Option<Credentials>,
}

#[derive(Clone, Debug)]
pub enum Credentials {
    Keys {
        id: SecretString,
        secret: SecretString,
        token: Option<SecretString>,
    },
    /// Those of the machine's, container's or pod's role.
    Instance,
}

impl Files {
    /// An empty table is the same as none.
    pub(super) fn read(node: &Node) -> Result<Option<Self>> {
        if node.members()?.is_empty() {
            return Ok(None);
        }
        let section = node.table(&["from", "to", "delete"])?;
        Ok(Some(Self {
            from: Root::read(&section.require("from", r#""/srv/img""#)?)?,
            to: Root::read(&section.require("to", r#""s3://BUCKET/img""#)?)?,
            delete: section.read("delete", Node::boolean)?.unwrap_or(false),
        }))
    }
}

impl Root {
    fn read(node: &Node) -> Result<Self> {
        let section = node.value.is_table().then(|| node.table(BUCKET_KEYS)).transpose()?;
        let url = section.as_ref().map_or(Ok(*node), |section| section.require("url", r#""s3://BUCKET/PREFIX""#))?;
        let text = url.string()?;
        match text.split_once("://") {
            Some((scheme, place)) if scheme.eq_ignore_ascii_case("s3") => {
                Ok(Self::Bucket(Box::new(Bucket::read(place, &Settings { url, section })?)))
            }
            None if section.is_none() && !text.is_empty() => Ok(Self::Folder(node.folder().join(text))),
            _ => Err(url.must_be(ROOT)),
        }
    }
}

impl Bucket {
    fn read(place: &str, settings: &Settings) -> Result<Self> {
        let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
        let prefix = object_store::path::Path::parse(prefix).ok().filter(|_| is_name(name));
        let prefix =
            prefix.ok_or_else(|| settings.url.must_be(r#""s3://BUCKET/PREFIX", with no keys or `..` in it"#))?;
        let endpoint = settings.get("endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"])?;
        let endpoint = endpoint.map(|text| {
            parse_endpoint(&text).ok_or_else(|| settings.invalid("endpoint", "write `https://HOST:PORT`, with no keys"))
        });
        let region = settings.get("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?.unwrap_or("us-east-1".into());
        if !is_name(&region) {
            return Err(settings.invalid("region", "write a name such as `eu-west-1`"));
        }
        let (endpoint, credentials) = (endpoint.transpose()?, settings.credentials()?);
        Ok(Self { name: name.to_owned(), prefix, endpoint, region, credentials })
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.len() <= 255
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn parse_endpoint(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        let has_extras = !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some();
        matches!(url.scheme(), "http" | "https") && !has_extras
    })
}

/// What a root's table says, or else the environment.
struct Settings<'a> {
    url: Node<'a>,
    section: Option<Section<'a>>,
}

impl<'a> Settings<'a> {
    fn node(&self, key: &str) -> Option<Node<'a>> {
        self.section.as_ref()?.get(key)
    }

    /// A value read from a file often ends in a newline.
    fn get(&self, key: &str, variables: &[&str]) -> Result<Option<String>> {
        let value = match self.node(key) {
            Some(node) => Some(node.string()?),
            None => variables.iter().find_map(|name| self.url.variable(name).filter(|value| !value.is_empty())),
        };
        Ok(value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()))
    }

    fn invalid(&self, key: &str, help: &str) -> Error {
        let cause = format!("the bucket's `{key}`, or the AWS variable that stands for it, is invalid");
        self.node(key).unwrap_or(self.url).blame(Error::usage(cause).help(help))
    }

    fn credentials(&self) -> Result<Option<Credentials>> {
        if self.node("instance_credentials").map(|node| node.boolean()).transpose()? == Some(true) {
            return Ok(Some(Credentials::Instance));
        }
        // Keys of one account never meet the token of another.
        let in_config = self.node("access_key_id").or(self.node("secret_access_key")).is_some();
        let secret = |key: &str| {
            let variable = format!("AWS_{}", key.to_uppercase());
            match self.get(key, (!in_config).then_some(variable.as_str()).as_slice())? {
                Some(value) if !value.bytes().all(|byte| byte.is_ascii_graphic()) => {
                    Err(self.invalid(key, "remove its spaces, line breaks and letters beyond ASCII"))
                }
                value => Ok(value.map(SecretString::from)),
            }
        };
        let (keys, token) = (secret("access_key_id")?.zip(secret("secret_access_key")?), secret("session_token")?);
        Ok(keys.map(|(id, secret)| Credentials::Keys { id, secret, token }))
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Root::Folder(path) => f.write_str(&shown_path(path)),
            Root::Bucket(bucket) => {
                write!(f, "s3://{}/{}", bucket.name, printable(bucket.prefix.as_ref()))?;
                bucket.endpoint.iter().try_for_each(|endpoint| write!(f, " at {endpoint}"))
            }
        }
    }
}
