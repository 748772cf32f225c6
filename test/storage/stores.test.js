import { open } from 'node:fs/promises'
import { describe, expect, test, vi } from 'vitest'
import { isWithin, openStorage, relativeLocation, resolveLocation } from '../../src/storage/location.js'
import { MemoryStorage } from '../../src/storage/memory.js'
import { parseAddress } from '../../src/storage/object/address.js'
import { scratch } from '../support/files.js'
import { MemoryBucket } from './memory-bucket.js'
import { lakeSuite, storageSuite } from './suite.js'

describe('a disk', () => {
  storageSuite(() => openStorage(scratch()), { manyFiles: 3 })
  lakeSuite(scratch)

  test('a large file fails to close if the disk refused an earlier part of it', async () => {
    const handle = await open(import.meta.filename)
    const sync = vi.spyOn(Object.getPrototypeOf(handle), 'datasync').mockRejectedValueOnce(new Error('EIO'))
    const out = await openStorage(scratch()).create('large')
    for (let part = 0; part < 2; part++) await out.write(Buffer.alloc(9 << 20))
    await expect(out.close().finally(() => sync.mockRestore())).rejects.toThrow(/EIO/)
    await Promise.all([handle.close(), out.abort()])
  })
})

describe('memory', () => storageSuite(() => new MemoryStorage()))

describe('a bucket in memory', () => {
  storageSuite(() => openStorage(`${new MemoryBucket().root}/a/prefix`))
  lakeSuite(() => new MemoryBucket().root)
})

describe('locations', () => {
  test('a path is taken as written, without empty parts', () => {
    expect(parseAddress('S3://lake//a%20b/./c/', 's3')).toMatchObject({ root: 's3://lake', path: 'a%20b/c' })
  })

  test.each([
    's3://key:hunter2@lake/a',
    's3://lake/a/../b',
    's3:///a',
    'az://lake/a?sv=1&sig=hunter2',
    'abfss://lake@account.example.com/a',
  ])('%s is refused, and not repeated', (location) => {
    const parse = () => parseAddress(location, location.split(':')[0])
    expect(parse).toThrow(/location is not valid/)
    expect(parse).not.toThrow(/hunter2/)
  })

  test('an unknown scheme is refused by name', () => {
    expect(() => openStorage('hdfs://node/a')).toThrow(/hdfs:\/\/ locations are not supported/)
  })

  test.each([
    ['s3://a/lake/index', 's3://a/lake/docs', '../docs'],
    ['s3://a/index', 's3://a', '..'],
    ['s3://a/index', 's3://b/docs', 's3://b/docs'],
    ['/lake/index', 'gs://b/docs', 'gs://b/docs'],
    ['gs://b/index', '/lake/docs', '/lake/docs'],
  ])('from %s, %s is at %s', (from, to, way) => {
    expect([relativeLocation(from, to), resolveLocation(from, way)]).toEqual([way, to])
  })

  test('a location lies within its folders only', () => {
    const pairs = [
      ['s3a://a/t/i', 's3://a/t'],
      ['s3://a/ti', 's3://a/t'],
      ['s3://b/t/i', 's3://a/t'],
      ['/t/i', 's3://a/t'],
    ]
    expect(pairs.map(([inner, outer]) => isWithin(inner, outer))).toEqual([true, false, false, false])
  })

  test('no path leads out of a prefix', async () => {
    const storage = openStorage(`${new MemoryBucket().root}/table`)
    for (const path of ['../other', 'a/../../other', '..\\other'])
      await expect(storage.put(path, 'x')).rejects.toThrow(/leads outside/)
  })
})
