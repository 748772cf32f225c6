// Compares locations as engines do, to which s3a://bucket/table/ is s3://bucket/table.
const canonical = (uri: string): string =>
  uri
    .replace(/^s3[an]:/i, 's3:')
    .replace(/^file:(\/\/)?/i, '')
    .replace(/\/+$/, '')

export const isSameLocation = (a: string, b: string): boolean => canonical(a) === canonical(b)

export const isWithin = (uri: string, base: string): boolean => `${canonical(uri)}/`.startsWith(`${canonical(base)}/`)
