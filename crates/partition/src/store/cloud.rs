//! Clients for S3, Google Cloud Storage and Azure.

use std::env;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use lakebed_core::{Error, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3Key};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};
use url::Url;

use super::{StorageOptions, Store};

const METADATA_DISABLED: &str = "aws_ec2_metadata_disabled";

pub(super) fn open(base: Url, options: &StorageOptions) -> Result<Store> {
    match base.scheme() {
        "s3" | "s3a" => s3(base, options),
        "gs" => gcs(base, options),
        "az" | "azure" | "abfs" | "abfss" => azure(base, options),
        scheme => Err(Error::unsupported(format!(
            "no store has the scheme `{scheme}`; use a path, or file, s3, gs, az or abfss"
        ))),
    }
}

fn s3(base: Url, options: &StorageOptions) -> Result<Store> {
    let mut builder = AmazonS3Builder::from_env().with_url(base.as_str()).with_retry(retries());
    for (key, value) in settings::<S3Key>(options)? {
        // The environment's endpoint for S3 alone would otherwise outrank the caller's.
        let key = if key == S3Key::Endpoint { S3Key::S3Endpoint } else { key };
        builder = builder.with_config(key, value);
    }
    let setting = |key| builder.get_config_value(&key);
    let sources =
        [S3Key::AccessKeyId, S3Key::SecretAccessKey, S3Key::ContainerCredentialsRelativeUri];
    let both = |a, b| setting(a).is_some() && setting(b).is_some();
    let needs_metadata = !sources.into_iter().any(|key| setting(key).is_some())
        && !both(S3Key::WebIdentityTokenFile, S3Key::RoleArn)
        && !both(S3Key::ContainerCredentialsFullUri, S3Key::ContainerAuthorizationTokenFile)
        && !setting(S3Key::SkipSignature).is_some_and(|skip| is_true(&skip));
    if needs_metadata && metadata_disabled(options) {
        return Err(Error::invalid_input(
            "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
             or AWS_SKIP_SIGNATURE=true for a public bucket",
        ));
    }
    let endpoint = setting(S3Key::S3Endpoint).or(setting(S3Key::Endpoint)).unwrap_or_default();
    if endpoint.starts_with("http://") {
        builder = builder.with_config(S3Key::Client(ClientConfigKey::AllowHttp), "true");
    }
    let client = builder.build().map_err(Error::invalid_input)?;
    Ok(Store { endpoint, ..Store::new(Arc::new(client), base, options)? })
}

fn gcs(base: Url, options: &StorageOptions) -> Result<Store> {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_url(base.as_str());
    for (key, value) in settings::<GoogleConfigKey>(options)? {
        builder = builder.with_config(key, value);
    }
    let client = builder.with_retry(retries()).build().map_err(Error::invalid_input)?;
    Store::new(Arc::new(client), base, options)
}

fn azure(base: Url, options: &StorageOptions) -> Result<Store> {
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(base.as_str());
    for (key, value) in settings::<AzureConfigKey>(options)? {
        builder = builder.with_config(key, value);
    }
    let endpoint = builder.get_config_value(&AzureConfigKey::AccountName).unwrap_or_default();
    let client = builder.with_retry(retries()).build().map_err(Error::invalid_input)?;
    Ok(Store { endpoint, ..Store::new(Arc::new(client), base, options)? })
}

/// The settings that one cloud knows. Another cloud's are passed over, since a table may name
/// files in both, but a key that none knows is a mistake.
fn settings<K: FromStr>(options: &StorageOptions) -> Result<Vec<(K, &str)>> {
    let mut known = Vec::new();
    for (key, value) in &options.settings {
        match key.parse() {
            Ok(key) => known.push((key, value.as_str())),
            Err(_) if key == METADATA_DISABLED || is_known(key) => {}
            Err(_) => return Err(Error::invalid_input(format!("unknown storage option `{key}`"))),
        }
    }
    Ok(known)
}

fn is_known(key: &str) -> bool {
    S3Key::from_str(key).is_ok()
        || GoogleConfigKey::from_str(key).is_ok()
        || AzureConfigKey::from_str(key).is_ok()
}

fn metadata_disabled(options: &StorageOptions) -> bool {
    match options.settings.iter().rfind(|(key, _)| key == METADATA_DISABLED) {
        Some((_, value)) => is_true(value),
        None => env::var(METADATA_DISABLED.to_ascii_uppercase()).is_ok_and(|value| is_true(&value)),
    }
}

fn is_true(value: &str) -> bool {
    ["true", "1", "yes", "on", "y"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Rides out a throttled or restarting server, yet reports one that is gone within seconds.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 8, retry_timeout: Duration::from_secs(60) }
}
