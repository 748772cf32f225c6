import type { BlobItem, BlobPrefix, BlobServiceClient } from '@azure/storage-blob'
import { ignoring, LakesearchError } from '../../errors.js'
import { loadOptional } from '../../optional.js'
import type { Address } from './address.js'
import { type Bucket, type Failure, failureOf, readBody, TAG } from './bucket.js'

const BY_CODE: Record<string, Failure> = {
  ContainerNotFound: 'no bucket',
  BlobAlreadyExists: 'condition',
  ServerBusy: 'throttled',
  AuthenticationFailed: 'credentials',
  InvalidAuthenticationInfo: 'credentials',
}
const CREDENTIALS =
  'AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or run "az login"'

/** A listing gives ETags without the quotes that headers have. */
const quoted = (etag = ''): string => `"${etag.replaceAll('"', '')}"`

/** A folder can be a blob too. A listing keeps the letter case of its mark, which depends on the tool that made it. */
const isFolder = (metadata: Record<string, string> = {}): boolean =>
  Object.entries(metadata).some((entry) => entry.join('=').toLowerCase() === 'hdi_isfolder=true')

export async function connect(address: Address): Promise<Bucket> {
  const container = (await serviceFor(address)).getContainerClient(address.bucket)
  const blob = (key: string) => container.getBlockBlobClient(key)
  return {
    impossibleVersion: '"0x1"',
    advice: { credentials: CREDENTIALS, endpoint: 'the storage account' },
    async get(key, range, abortSignal) {
      const reply = await blob(key).download(range?.offset, range?.length, { abortSignal, maxRetryRequests: 0 })
      return { bytes: await readBody(reply.readableStreamBody as NodeJS.ReadableStream), version: quoted(reply.etag) }
    },
    async head(key, abortSignal) {
      const { contentLength: size = 0, lastModified, etag, metadata } = await blob(key).getProperties({ abortSignal })
      if (isFolder(metadata)) throw Object.assign(new Error('it is a folder'), { statusCode: 404 })
      return { size, modifiedMs: Number(lastModified), version: quoted(etag), tag: metadata?.[TAG] }
    },
    async list(prefix, isRecursive, continuationToken, abortSignal) {
      const options = { prefix: prefix || undefined, abortSignal, includeMetadata: true }
      const pages = isRecursive ? container.listBlobsFlat(options) : container.listBlobsByHierarchy('/', options)
      const { value: page } = await pages.byPage({ continuationToken }).next()
      const { blobItems, blobPrefixes = [] }: { blobItems: BlobItem[]; blobPrefixes?: BlobPrefix[] } = page.segment
      return {
        objects: blobItems.map(({ name, properties, metadata }) => ({
          key: isFolder(metadata) ? `${name}/` : name,
          size: properties.contentLength ?? 0,
          modifiedMs: Number(properties.lastModified),
          version: quoted(properties.etag),
        })),
        prefixes: blobPrefixes.map(({ name }) => name),
        next: page.continuationToken || undefined,
      }
    },
    async put(key, bytes, { tag, ifVersion }, abortSignal) {
      const conditions = ifVersion === null ? { ifNoneMatch: '*' } : { ifMatch: ifVersion }
      return quoted(
        (await blob(key).upload(bytes, bytes.length, { conditions, metadata: { [TAG]: tag }, abortSignal })).etag,
      )
    },
    async upload(key, tag) {
      const blocks: string[] = []
      return {
        async send({ number, bytes }, abortSignal) {
          // The ids of a blob's blocks must be of one length.
          blocks[number - 1] = btoa(`${tag}${String(number).padStart(6, '0')}`)
          await blob(key).stageBlock(blocks[number - 1], bytes, bytes.length, { abortSignal })
        },
        async finish(abortSignal) {
          await blob(key).commitBlockList(blocks, { metadata: { [TAG]: tag }, abortSignal })
        },
        // Azure has no call for it, and drops uncommitted blocks after a week.
        abort: async () => {},
      }
    },
    async delete(key, abortSignal) {
      await blob(key.replace(/\/$/, '')).delete({ abortSignal }).catch(ignoring('DirectoryIsNotEmpty'))
    },
    classify(error) {
      const { name, code, statusCode, details } = error as Error & {
        code?: string
        statusCode?: number
        details?: { errorCode?: string }
      }
      if (/Credential|Authentication/.test(name)) return 'credentials'
      return BY_CODE[code ?? details?.errorCode ?? ''] ?? failureOf(statusCode)
    },
  }
}

async function serviceFor({ scheme, host }: Address): Promise<BlobServiceClient> {
  const feature = `An ${scheme}:// location`
  const azure = await loadOptional('@azure/storage-blob', feature, () => import('@azure/storage-blob'))
  const { env } = process
  const options = { retryOptions: { maxTries: 1 } }
  const named = host?.split('.')[0]
  if (env.AZURE_STORAGE_CONNECTION_STRING) {
    let service: BlobServiceClient
    try {
      service = azure.BlobServiceClient.fromConnectionString(env.AZURE_STORAGE_CONNECTION_STRING, options)
    } catch {
      throw new LakesearchError(
        'usage',
        'AZURE_STORAGE_CONNECTION_STRING cannot be read. Copy it again from the account.',
      )
    }
    if (!named || named === service.accountName) return service
  }
  const configured = env.AZURE_STORAGE_ACCOUNT ?? env.AZURE_STORAGE_ACCOUNT_NAME
  const account = named ?? configured
  if (!account) throw new LakesearchError('usage', `${feature} needs a storage account. Set ${CREDENTIALS}.`)
  const url = `https://${host?.replace('.dfs.', '.blob.') ?? `${account}.blob.core.windows.net`}`
  // The secret of one account is not sent to another.
  const secrets = (configured ?? account) === account ? env : {}
  const key = secrets.AZURE_STORAGE_KEY ?? secrets.AZURE_STORAGE_ACCOUNT_KEY
  if (key) return new azure.BlobServiceClient(url, new azure.StorageSharedKeyCredential(account, key), options)
  const token = secrets.AZURE_STORAGE_SAS_TOKEN?.replace(/^\?/, '')
  if (token) return new azure.BlobServiceClient(`${url}?${token}`, undefined, options)
  const identity = await loadOptional('@azure/identity', 'Signing in to Azure', () => import('@azure/identity'))
  return new azure.BlobServiceClient(url, new identity.DefaultAzureCredential(), options)
}
