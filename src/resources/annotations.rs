//! The annotations that rules read from a view.
//!
//! A cache drops every other annotation, since they can be large, and `kubectl apply` copies whole objects, secrets
//! included, into one. An annotation that is only written, or only read from a full type, need not be here.

/// Declares each annotation, and the list of them all.
macro_rules! kept {
    ($($(#[$doc:meta])* $name:ident = $value:literal;)*) => {
        $($(#[$doc])* pub const $name: &str = $value;)*

        /// The annotations that a view keeps.
        pub(super) const KEPT: &[&str] = &[$($name),*];
    };
}

kept! {
    /// In the sandbox: the message with which a Machine fails, or with which a Namespace's cloud refuses every call.
    SIMULATED_FAILURE_ANNOTATION = "espalier.dev/simulate-failure";
    /// In the sandbox, on a Namespace: its machines never finish booting or draining. The value is `true`, or the time
    /// since which they are to report that they boot.
    SIMULATED_STALL_ANNOTATION = "espalier.dev/simulate-stall";
    /// On a Worker whose machines are Espalier's to replace and delete. It sets this itself where that does no harm.
    ADOPTED_ANNOTATION = "espalier.dev/adopted";
    /// On the Secret that node agents read: the checksum of its content.
    NODE_CONFIG_ANNOTATION = "checksum/data-script";
    /// On a Node: the checksum of what its agent has last applied.
    APPLIED_CONFIG_ANNOTATION = "checksum/cloud-config-data";
    /// On a Shoot that is to be deleted without cleaning up.
    FORCE_DELETION_ANNOTATION = "confirmation.gardener.cloud/force-deletion";
    /// Asks for an operation, such as `reconcile`.
    OPERATION_ANNOTATION = "gardener.cloud/operation";
    /// When Gardener or Espalier last wrote or requested something on this object.
    TIMESTAMP_ANNOTATION = "gardener.cloud/timestamp";
    /// Without it, Gardener's API server refuses to delete a Shoot or a Project.
    CONFIRMATION_ANNOTATION = "confirmation.gardener.cloud/deletion";
    /// On a Shoot or Project whose deletion Espalier has confirmed itself, so that it can take the confirmation back.
    OWN_CONFIRMATION_ANNOTATION = "espalier.dev/confirmed-deletion";
    /// On another program's Lease: the jobs that an operator has given to Espalier, separated by commas.
    HAND_OVER_ANNOTATION = "espalier.dev/hand-over";
    /// The `providerConfig` of a v1beta1 ControllerDeployment, for which v1 has no field.
    MIGRATED_CONFIG_ANNOTATION = "migration.controllerdeployment.gardener.cloud/providerConfig";
    /// The `type` of a v1beta1 ControllerDeployment, for which v1 has no field.
    MIGRATED_TYPE_ANNOTATION = "migration.controllerdeployment.gardener.cloud/type";
    /// On a ControllerRegistration: the Pod security level of the namespace that its extension runs in.
    POD_SECURITY_ANNOTATION = "security.gardener.cloud/pod-security-enforce";
    /// The Seed's generation when the installation was last written.
    SEED_GENERATION_ANNOTATION = "espalier.dev/seed-generation";
    /// On a ControllerInstallation: which state of its Seed or self-hosted Shoot it was last written for.
    WRITTEN_FOR_ANNOTATION = "espalier.dev/written-for";
    /// On a ClusterRole for extensions: a label selector in JSON, for the ServiceAccounts that get the role.
    ACCOUNT_SELECTOR_ANNOTATION = "authorization.gardener.cloud/extensions-serviceaccount-selector";
    /// On a Shoot or ManagedSeed that its ManagedSeedSet must not delete.
    PROTECTED_REPLICA_ANNOTATION = "seedmanagement.gardener.cloud/protect-from-deletion";
    /// Operations that wait for the next maintenance.
    DEFERRED_OPERATION_ANNOTATION = "maintenance.gardener.cloud/operation";
    /// When Espalier last maintained the Shoot. It is written together with the versions.
    MAINTAINED_ANNOTATION = "espalier.dev/maintained-at";
    /// The ID of the plan that was confirmed together with the request for maintenance.
    CONFIRMED_PLAN_ANNOTATION = "espalier.dev/confirmed-plan";
    /// On a Shoot whose next maintenance is to retry its failed operation.
    NEEDS_RETRY_ANNOTATION = "maintenance.shoot.gardener.cloud/needs-retry-operation";
    /// On a Project's namespace that the project controller made.
    CREATED_ANNOTATION = "namespace.gardener.cloud/created-by-project-controller";
    /// On a Project's namespace that outlives the Project.
    KEEP_ANNOTATION = "namespace.gardener.cloud/keep-after-project-deletion";
    /// On a Project's namespace: the Project never counts as stale.
    SKIP_STALE_CHECK_ANNOTATION = "project.gardener.cloud/skip-stale-check";
    /// On a Project's namespace: the Project's UID.
    UID_ANNOTATION = "namespace.gardener.cloud/project";
    /// On a Project's ResourceQuota: how many ConfigMaps for each Shoot its limit allows for.
    CONFIG_MAPS_PER_SHOOT_ANNOTATION = "quota.gardener.cloud/configmaps-per-shoot";
    /// On a Project's ResourceQuota: how many Secrets for each Shoot its limit allows for.
    SECRETS_PER_SHOOT_ANNOTATION = "quota.gardener.cloud/secrets-per-shoot";
    /// On a NamespacedCloudProfile with a `providerConfig`: a hash of the parent as it was last merged.
    PARENT_CONFIG_ANNOTATION = "espalier.dev/parent-provider-config";
    /// On a Project: what its costs are booked on.
    COST_OBJECT_ANNOTATION = "billing.gardener.cloud/costObject";
    /// On a Project: which sort of thing that is.
    COST_OBJECT_TYPE_ANNOTATION = "billing.gardener.cloud/costObjectType";
    /// On a Shoot or a KKP Cluster: the rollout that has changed it last. See [`Claim`](super::rollout::Claim).
    ROLLOUT_ANNOTATION = "espalier.dev/rollout";
    /// On a control plane's namespace whose Shoot can be recovered on another seed: that Shoot, as `NAMESPACE/NAME`.
    FENCED_SHOOT_ANNOTATION = "espalier.dev/fenced-for";
    /// On a Seed: the rollout that has hidden it in order to empty it. No Shoot is sent there unless the Seed is named.
    DRAINED_ANNOTATION = "espalier.dev/drained-by";
    /// In the sandbox, on the second Seed: `down`, `cut-off` or `unattended`.
    SIMULATED_OUTAGE_ANNOTATION = "espalier.dev/simulate-outage";
    /// On a Seed: none of its Shoots is reconciled.
    EMERGENCY_STOP_ANNOTATION = "shoot.gardener.cloud/emergency-stop-reconciliations";
    /// On a ManagedSeed: the end of the gardenlet's certificate for which a new one has been asked for.
    EXPIRED_CERTIFICATE_ANNOTATION = "espalier.dev/expired-certificate";
    /// When a Shoot's lifetime under its Quota ends.
    EXPIRATION_ANNOTATION = "shoot.gardener.cloud/expiration-timestamp";
    /// When Espalier last changed `spec.hibernation.enabled`. No earlier firing of a schedule applies.
    HIBERNATION_SET_ANNOTATION = "espalier.dev/hibernation-set-at";
    /// On a Shoot that is not to be reconciled.
    IGNORE_ANNOTATION = "shoot.gardener.cloud/ignore";
    /// The earlier name of [`EXPIRATION_ANNOTATION`].
    OLD_EXPIRATION_ANNOTATION = "shoot.garden.sapcloud.io/expirationTimestamp";
    /// On a ShootState that a restore has written: which version it holds.
    RESTORED_ANNOTATION = "espalier.dev/restored";
    /// On a Shoot: how often it is reconciled.
    SYNC_PERIOD_ANNOTATION = "shoot.gardener.cloud/sync-period";
    /// On a KKP Cluster that is to move to an external cloud controller manager.
    CCM_MIGRATION_ANNOTATION = "ccm-migration.k8c.io/migration-needed";
    /// On a KKP Cluster that is to move to a CSI driver.
    CSI_MIGRATION_ANNOTATION = "csi-migration.k8c.io/migration-needed";
    /// On the Secret of a domain: that domain.
    DNS_DOMAIN_ANNOTATION = "dns.gardener.cloud/domain";
    /// On the Secret of a domain: its DNS provider.
    DNS_PROVIDER_ANNOTATION = "dns.gardener.cloud/provider";
    /// Present, with any value, while dependency-watchdog holds a Deployment down.
    MELTDOWN_ANNOTATION = "dependency-watchdog.gardener.cloud/meltdown-protection-active";
}
