@description('A container registry in this resource group.')
param registryName string

@description('The image in that registry, as NAME:TAG.')
param image string

@description('Environment variables for the gateway. Each is stored as a secret.')
@secure()
param variables object

@description('Names the app, and begins the names of the other resources.')
@minLength(2)
@maxLength(30)
param name string = 'agui-gateway'

param location string = resourceGroup().location

@description('Never zero, since replicas finish runs and send webhooks with no request open.')
@minValue(1)
param minReplicas int = 2

@minValue(1)
param maxReplicas int = 5

@description('New for each deployment, since a changed secret alone restarts nothing.')
param revision string = 'r${utcNow('yyyyMMddHHmmss')}'

var port = 8003
var acrPullRole = '7f951dda-4ed3-4680-a7ca-43fe172d538d'
var cosmosDataContributorRole = '00000000-0000-0000-0000-000000000002'

// The same as `agui-gateway store init` indexes.
var indexedFields = ['kind', 'sort', 'tag0', 'tag1', 'tag2', 'sweep', 'userId']
var compositeIndexes = [
  ['userId', 'kind', 'sort']
  ['userId', 'kind', 'tag0', 'sort']
  ['userId', 'kind', 'tag1', 'sort']
  ['userId', 'kind', 'tag2', 'sort']
  ['kind', 'sweep']
]

func secretName(variable string) string => 'env-${toLower(replace(variable, '_', '-'))}'

var secrets = [for entry in items(variables): { name: secretName(entry.key), value: entry.value }]
var secretVariables = [for entry in items(variables): { name: entry.key, secretRef: secretName(entry.key) }]

// User-assigned, so that it has its roles before the first replica starts.
resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location
}

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' existing = {
  name: registryName
}

resource mayPull 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: registry
  name: guid(registry.id, identity.id, acrPullRole)
  properties: {
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', acrPullRole)
  }
}

resource account 'Microsoft.DocumentDB/databaseAccounts@2023-11-15' = {
  name: '${name}-${uniqueString(resourceGroup().id)}'
  location: location
  kind: 'GlobalDocumentDB'
  properties: {
    databaseAccountOfferType: 'Standard'
    capabilities: [{ name: 'EnableServerless' }]
    locations: [{ locationName: location, failoverPriority: 0 }]
    // Conditional writes do not hold across several write regions.
    enableMultipleWriteLocations: false
    // Replicas must see each other's writes.
    consistencyPolicy: { defaultConsistencyLevel: 'Strong' }
    disableLocalAuth: true
    minimalTlsVersion: 'Tls12'
  }
}

resource database 'Microsoft.DocumentDB/databaseAccounts/sqlDatabases@2023-11-15' = {
  parent: account
  name: 'gateway'
  properties: {
    resource: { id: 'gateway' }
  }
}

// The first replica to open it writes the format marker.
resource container 'Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers@2023-11-15' = {
  parent: database
  name: 'data'
  properties: {
    resource: {
      id: 'data'
      partitionKey: { paths: ['/userId'], kind: 'Hash', version: 2 }
      indexingPolicy: {
        indexingMode: 'consistent'
        automatic: true
        includedPaths: [for field in indexedFields: { path: '/${field}/?' }]
        excludedPaths: [{ path: '/*' }]
        compositeIndexes: map(compositeIndexes, fields => map(fields, field => { path: '/${field}', order: 'ascending' }))
      }
    }
  }
}

resource mayUseData 'Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments@2023-11-15' = {
  parent: account
  name: guid(account.id, identity.id, cosmosDataContributorRole)
  properties: {
    principalId: identity.properties.principalId
    roleDefinitionId: '${account.id}/sqlRoleDefinitions/${cosmosDataContributorRole}'
    scope: account.id
  }
}

resource logs 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: '${name}-logs'
  location: location
  properties: {
    sku: { name: 'PerGB2018' }
    retentionInDays: 30
  }
}

resource appEnvironment 'Microsoft.App/managedEnvironments@2024-03-01' = {
  name: name
  location: location
  properties: {
    appLogsConfiguration: {
      destination: 'log-analytics'
      logAnalyticsConfiguration: {
        customerId: logs.properties.customerId
        sharedKey: logs.listKeys().primarySharedKey
      }
    }
  }
}

resource app 'Microsoft.App/containerApps@2024-03-01' = {
  name: name
  location: location
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${identity.id}': {} }
  }
  dependsOn: [mayPull, mayUseData]
  properties: {
    environmentId: appEnvironment.id
    configuration: {
      activeRevisionsMode: 'Single'
      // "http" is HTTP/1.1, which is all that the gateway speaks.
      ingress: { external: true, targetPort: port, transport: 'http', allowInsecure: false }
      registries: [{ server: registry.properties.loginServer, identity: identity.id }]
      secrets: concat(secrets, [{ name: 'configuration', value: loadTextContent('gateway.toml') }])
    }
    template: {
      revisionSuffix: revision
      // It needs runs.drain_seconds and up to 12 more.
      terminationGracePeriodSeconds: 30
      containers: [
        {
          name: 'gateway'
          image: '${registry.properties.loginServer}/${image}'
          resources: { cpu: 1, memory: '2Gi' }
          env: concat(secretVariables, [
            { name: 'AGUI_CONFIG', value: '/etc/agui-gateway/gateway.toml' }
            {
              name: 'AGUI_STORE'
              value: 'cosmos:${account.properties.documentEndpoint}${database.name}/${container.name}'
            }
            { name: 'APP_URL', value: 'https://${name}.${appEnvironment.properties.defaultDomain}' }
            { name: 'AZURE_CLIENT_ID', value: identity.properties.clientId }
          ])
          volumeMounts: [{ volumeName: 'configuration', mountPath: '/etc/agui-gateway' }]
          // None is /ready. Container Apps restarts a replica that fails any probe, so trouble with the
          // store would restart them all at once, and mend nothing.
          probes: [
            { type: 'Startup', httpGet: { path: '/health', port: port }, periodSeconds: 6, failureThreshold: 10 }
            { type: 'Liveness', httpGet: { path: '/health', port: port }, periodSeconds: 10, timeoutSeconds: 5 }
            { type: 'Readiness', httpGet: { path: '/health', port: port }, periodSeconds: 5, timeoutSeconds: 5 }
          ]
        }
      ]
      volumes: [
        {
          name: 'configuration'
          storageType: 'Secret'
          secrets: [{ secretRef: 'configuration', path: 'gateway.toml' }]
        }
      ]
      scale: {
        minReplicas: minReplicas
        maxReplicas: maxReplicas
        rules: [{ name: 'requests', http: { metadata: { concurrentRequests: '200' } } }]
      }
    }
  }
}

output url string = 'https://${app.properties.configuration.ingress.fqdn}'
