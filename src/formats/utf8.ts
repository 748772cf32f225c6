/**
 * A string that is still valid UTF-8 in its reader's buffer, on its way to a column of strings. That spares decoding it
 * and encoding it again. The buffer is used again once the row has been added.
 */
export class Utf8 {
  constructor(
    readonly bytes: Buffer,
    readonly from: number,
    readonly to: number,
  ) {}

  toString(): string {
    return this.bytes.toString('utf8', this.from, this.to)
  }
}
