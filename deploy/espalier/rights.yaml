# The rights that each feature needs, in the garden and on each seed.
#
# A rule holds across the cluster unless it has a `namespace`. `with` names other entries that a feature needs too. A
# shadow gets only get, list and watch. A rule on Secrets or ShootStates needs the matching grant.

words:
  - &read [get, list, watch]
  - &own [get, list, watch, create, patch, delete]
  - &core core.gardener.cloud
  - &security security.gardener.cloud
  - &extensions extensions.gardener.cloud
  - &machine machine.sapcloud.io
  - &kkp kubermatic.k8c.io
  - &rbac rbac.authorization.k8s.io
  - &seedLeases {group: coordination.k8s.io, resources: [leases], verbs: *read, namespace: gardener-system-seed-lease}
  - &managedSeeds {group: seedmanagement.gardener.cloud, resources: [managedseeds], verbs: *read, namespace: garden}
  - &events {group: "", resources: [events], verbs: [get, create, patch]}

# What `garden` stands for.
group: [cloudprofile, controllerregistration, credentialsbinding, csr, plant, project, project-activity, quota,
  secretbinding, seed-extensions, seed-lifecycle, seed-secrets, shoot-hibernation, shoot-maintenance, shoot-retry,
  shoot-status-label]

features:
  # Always.
  reads:
    garden:
      - {group: authentication.k8s.io, resources: [tokenreviews], verbs: [create]}
      - {group: authorization.k8s.io, resources: [subjectaccessreviews], verbs: [create]}
      - {group: "", resources: [namespaces], verbs: *read}
      - {group: *rbac, resources: [rolebindings], verbs: *read}
      - group: *core
        resources: [shoots, seeds, cloudprofiles, namespacedcloudprofiles, projects, quotas, secretbindings,
          backupentries, plants]
        verbs: *read
      - {group: *security, resources: [credentialsbindings], verbs: *read}
      - {group: *kkp, resources: [seeds, kubermaticconfigurations, resourcequotas], verbs: *read}
    seed:
      - {group: apps, resources: [deployments], verbs: *read}
      - {group: *machine, resources: [machinedeployments, machinesets, machines], verbs: *read}
      - {group: *kkp, resources: [clusters], verbs: *read}
      - {group: *extensions, resources: [workers], verbs: *read}
      - group: *extensions
        resources: [containerruntimes, controlplanes, dnsrecords, extensions, infrastructures, networks,
          operatingsystemconfigs, selfhostedshootexposures]
        verbs: [list]
  # With grants.shootStates.
  backup-age:
    garden:
      - {group: *core, resources: [shootstates], verbs: *read}
      - *managedSeeds

  # The API's writes.
  scale-mcm:
    garden: [*seedLeases]
    seed:
      - {group: apps, resources: [deployments/scale], verbs: [patch]}
  deploy-mcm:
    garden: [*seedLeases]
    seed:
      - {group: "", resources: [namespaces], verbs: [get]}
      - {group: *extensions, resources: [clusters], verbs: [get]}
      - {group: "", resources: [serviceaccounts, secrets, services], verbs: &deploy [get, create, patch, delete]}
      - {group: apps, resources: [deployments], verbs: *deploy}
      - {group: policy, resources: [poddisruptionbudgets], verbs: *deploy}
      - {group: autoscaling.k8s.io, resources: [verticalpodautoscalers], verbs: *deploy}
      - {group: monitoring.coreos.com, resources: [prometheusrules, servicemonitors], verbs: *deploy}
      - {group: resources.gardener.cloud, resources: [managedresources], verbs: *deploy}
      - {group: *rbac, resources: [roles, rolebindings], verbs: *deploy}
      - {group: *rbac, resources: [roles], verbs: [escalate]}
      - {group: *rbac, resources: [roles], verbs: [bind], names: [machine-controller-manager]}
  backups:
    garden:
      - *seedLeases
      - {group: *core, resources: [shootstates], verbs: [get, create, patch]}
    seed:
      - &secrets {group: "", resources: [secrets], verbs: [get, list]}
      - &configMaps {group: "", resources: [configmaps], verbs: [get]}
      - {group: *extensions, resources: [backupentries], verbs: [list]}
  kubermatic-status:
    garden:
      - {group: *kkp, resources: [seeds/status, kubermaticconfigurations/status, resourcequotas/status], verbs: [patch]}
    seed:
      - {group: *kkp, resources: [clusters/status], verbs: [patch]}

  # The controllers on seeds.
  mcm:
    with: [scale-mcm]
    garden: [*events]
  shoot:
    with: [deploy-mcm, scale-mcm, backups]
    garden:
      - *events
      - {group: coordination.k8s.io, resources: [leases], verbs: [create, patch], namespace: gardener-system-seed-lease}
      - {group: *core, resources: [controllerregistrations], verbs: *read}
      - {group: *core, resources: [shoots, shoots/status, seeds/status], verbs: [patch]}
      - {group: *core, resources: [backupbuckets], verbs: &keep [get, create, patch]}
      - {group: *core, resources: [backupentries, internalsecrets, shootstates], verbs: *deploy}
      - {group: "", resources: [configmaps], verbs: *deploy}
      - {group: "", resources: [secrets], verbs: [get]}
      - {group: operations.gardener.cloud, resources: [bastions], verbs: [list]}
    seed:
      - {group: "", resources: [namespaces], verbs: *deploy}
      - {group: "", resources: [configmaps], verbs: *keep}
      - {group: "", resources: [pods], verbs: [list]}
      - {group: druid.gardener.cloud, resources: [etcds], verbs: &request [get, list, create, patch, delete]}
      - {group: druid.gardener.cloud, resources: [etcdopstasks, etcdcopybackupstasks], verbs: *deploy}
      - {group: *extensions, resources: [backupbuckets], verbs: *keep}
      - group: *extensions
        resources: [backupentries, clusters, containerruntimes, controlplanes, dnsrecords, extensions, infrastructures,
          networks, operatingsystemconfigs, selfhostedshootexposures, workers]
        verbs: *request
      - group: *extensions
        resources: [backupentries/status, containerruntimes/status, controlplanes/status, dnsrecords/status,
          extensions/status, infrastructures/status, networks/status, operatingsystemconfigs/status, workers/status]
        verbs: [patch]
      - group: *machine
        resources: [machineclasses, machinedeployments, machinesets, machines]
        verbs: [get, list, patch]
  shoot-care:
    garden:
      - *events
      - *seedLeases
      - {group: *core, resources: [controllerregistrations], verbs: *read}
      - {group: *core, resources: [shoots/status], verbs: [patch]}
    seed:
      - {group: "", resources: [secrets], verbs: [get, list]}
      - {group: "", resources: [services], verbs: [get]}
      - {group: coordination.k8s.io, resources: [leases], verbs: [list]}
      - {group: druid.gardener.cloud, resources: [etcds], verbs: [list]}
  shoot-archive:
    garden: [*events]
    seed:
      - *secrets
      - *configMaps
      - {group: "", resources: [secrets], verbs: [watch]}
      - group: *extensions
        resources: [backupentries, containerruntimes, controlplanes, dnsrecords, extensions, infrastructures, networks,
          operatingsystemconfigs, selfhostedshootexposures]
        verbs: *read
  shoot-state:
    with: [backups, backup-age, shoot-archive]
  worker:
    garden:
      - {group: *core, resources: [shootstates], verbs: [get]}
    seed:
      - *events
      - {group: *extensions, resources: [clusters], verbs: *read}
      - {group: *extensions, resources: [workers, workers/status], verbs: [patch]}
      - {group: apps, resources: [deployments/scale], verbs: [patch]}
      - {group: "", resources: [secrets], verbs: [get, list, create, patch, delete]}
      - {group: *machine, resources: [machineclasses], verbs: [get, list, create, patch, delete]}
      - {group: *machine, resources: [machinedeployments, machines], verbs: [create, patch, delete]}
      - {group: *machine, resources: [machinesets], verbs: [create, delete]}
  worker-state:
    garden: [*seedLeases]
    seed:
      - *events
      - {group: *extensions, resources: [workers/status], verbs: [patch]}
  cluster-status:
    seed:
      - *events
      - {group: apps, resources: [statefulsets], verbs: *read}
      - {group: *kkp, resources: [clusters/status], verbs: [patch]}

  # The garden controllers, which all look for the Lease of Gardener's manager and share a start-up.
  start-up:
    garden:
      - *events
      - {group: coordination.k8s.io, resources: [leases], verbs: *read}
      - {group: "", resources: [namespaces], verbs: [create]}
      - {group: "", resources: [secrets], verbs: [get, list, create], namespace: garden}
  cloudprofile:
    with: [start-up]
    garden:
      - {group: *core, resources: [cloudprofiles, cloudprofiles/status], verbs: [patch]}
  controllerregistration:
    with: [start-up]
    garden:
      - {group: "", resources: [secrets], verbs: *read}
      - {group: "", resources: [configmaps], verbs: *read, namespace: garden}
      - {group: *core, resources: [controllerregistrations, controllerdeployments, backupbuckets], verbs: *read}
      - {group: *core, resources: [controllerinstallations], verbs: *own}
      - {group: *core, resources: [controllerregistrations, seeds, shoots], verbs: [patch]}
  credentialsbinding:
    with: [start-up]
    garden:
      - {group: "", resources: [secrets], verbs: &mark [get, list, watch, patch]}
      - {group: *core, resources: [internalsecrets, quotas], verbs: *mark}
      - {group: *security, resources: [credentialsbindings, workloadidentities], verbs: *mark}
  csr:
    with: [start-up]
    garden:
      - {group: certificates.k8s.io, resources: [certificatesigningrequests], verbs: *read}
      - {group: certificates.k8s.io, resources: [certificatesigningrequests/approval], verbs: [patch]}
      - group: certificates.k8s.io
        resources: [signers]
        verbs: [approve]
        names: [kubernetes.io/kube-apiserver-client]
      - {group: "", resources: [secrets], verbs: [get], namespace: kube-system}
  plant:
    with: [start-up]
    garden:
      - {group: "", resources: [secrets], verbs: *mark}
      - {group: *core, resources: [plants, plants/status], verbs: [patch]}
  project:
    with: [start-up]
    garden:
      - {group: *core, resources: [projects, projects/status], verbs: [patch]}
      - {group: "", resources: [namespaces], verbs: *own}
      - {group: "", resources: [resourcequotas], verbs: [get, create, patch]}
      - {group: *rbac, resources: [clusterroles, rolebindings], verbs: *own}
      - {group: *rbac, resources: [clusterrolebindings], verbs: [get, list, watch, create, patch]}
      - {group: *rbac, resources: [clusterroles], verbs: [bind, escalate]}
  project-activity:
    with: [start-up]
    garden:
      - {group: "", resources: [secrets], verbs: [list, watch]}
      - {group: *core, resources: [internalsecrets], verbs: [list, watch]}
      - {group: *core, resources: [projects/status], verbs: [patch]}
  project-stale:
    with: [start-up]
    garden:
      - {group: *core, resources: [projects], verbs: [patch, delete]}
      - {group: *core, resources: [projects/status], verbs: [patch]}
  quota:
    with: [start-up]
    garden:
      - {group: *core, resources: [quotas], verbs: [patch]}
  secretbinding:
    with: [start-up]
    garden:
      - {group: "", resources: [secrets], verbs: *mark}
      - {group: *core, resources: [secretbindings, quotas], verbs: [patch]}
  seed-extensions:
    with: [start-up]
    garden:
      - {group: *core, resources: [controllerinstallations], verbs: *read}
      - {group: *core, resources: [seeds/status], verbs: [patch]}
  seed-lifecycle:
    with: [start-up]
    garden:
      - {group: seedmanagement.gardener.cloud, resources: [managedseeds], verbs: *mark, namespace: garden}
      - {group: *core, resources: [backupbuckets], verbs: *read}
      - {group: *core, resources: [seeds/status, shoots/status], verbs: [patch]}
  seed-secrets:
    with: [start-up]
    garden:
      - {group: "", resources: [namespaces], verbs: [create, patch]}
      - {group: "", resources: [secrets], verbs: *own}
  shoot-hibernation:
    with: [start-up]
    garden:
      - {group: *core, resources: [shoots, shoots/status], verbs: [patch]}
  shoot-maintenance:
    with: [start-up]
    garden:
      - {group: *core, resources: [shoots, shoots/status], verbs: [patch]}
      - {group: *security, resources: [credentialsbindings], verbs: [create]}
      # Gardener admits a new binding only from someone who may read what it names.
      - {group: "", resources: [secrets], verbs: [get]}
  shoot-quota:
    with: [start-up]
    garden:
      - {group: *core, resources: [shoots], verbs: [patch, delete]}
  shoot-retry:
    with: [start-up]
    garden:
      - {group: *core, resources: [shoots], verbs: [patch]}
  shoot-status-label:
    with: [start-up]
    garden:
      - {group: *core, resources: [shoots], verbs: [patch]}
