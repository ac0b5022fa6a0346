"""The operator's settings, which the chart passes as JSON in GEOGENIUS_OPERATOR_SETTINGS. See its values.yaml."""

from geogenius_operator.api.resources import CamelModel, JobOptions, Resources
from geogenius_operator.kube.objects import Object


class JobSettings(CamelModel):
    image: str
    image_pull_policy: str
    image_pull_secrets: list[Object]
    pod_security_context: Object
    security_context: Object
    defaults: JobOptions
    keep_succeeded_seconds: int
    keep_failed_seconds: int
    cache_claim: str
    netrc_secret: str
    ca_bundle_config_map: str
    env: list[Object]
    labels: dict[str, str]
    annotations: dict[str, str]
    pod_annotations: dict[str, str]
    pod_labels: dict[str, str]
    priority_class_name: str
    service_account_name: str
    affinity: Object
    init_containers: list[Object]
    volumes: list[Object]
    volume_mounts: list[Object]

    def apply_defaults(self, options: JobOptions) -> JobOptions:
        """Return `options`, which is a resource's spec.job, with the chart's default for each missing key."""
        merged_options = JobOptions.model_validate(self.defaults.to_object() | options.to_object())
        if self.defaults.resources and options.resources:
            merged_options.resources = _merge_resources(self.defaults.resources, options.resources)
        return merged_options


def _merge_resources(defaults: Resources, overrides: Resources) -> Resources:
    """Take the request and the limit of each resource, such as cpu, from the same argument.

    Mixing them could give a request that exceeds its limit.
    """
    requests, limits = overrides.requests or {}, overrides.limits or {}
    overridden_names = requests.keys() | limits.keys()

    def select_defaults(quantities: Object | None) -> Object:
        return {name: quantity for name, quantity in (quantities or {}).items() if name not in overridden_names}

    return Resources(
        requests=select_defaults(defaults.requests) | requests, limits=select_defaults(defaults.limits) | limits
    )


class Settings(CamelModel):
    namespace: str
    namespaces: list[str]
    """The namespaces to watch. An empty name stands for all namespaces."""
    installation: str
    database_secret: str
    database_secret_key: str = "uri"
    database_schema: str
    max_concurrent_imports: int
    log_level: str
    jobs: JobSettings
