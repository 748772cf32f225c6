import farmhash from 'farmhash'

/** The index table's record key: the same number as BigQuery's `FARM_FINGERPRINT`, as decimal text. */
export const keywordHash = (keyword: string | Buffer): string => String(farmhash.fingerprint64signed(keyword))
