// Feeds text to the scanners that cut it into records.
import { ByteSink } from '../../bytes/sink.js'
import { MAX_RECORD_BYTES } from '../../limits.js'
import { CR, LF } from './content.js'
import type { Receiver } from './formats.js'

export const TOO_LONG = `The record is longer than ${MAX_RECORD_BYTES >> 20} MB. Split it.`
/** How much of a file a scanner is chosen by. */
export const HEAD_BYTES = 1 << 16

/** Takes a record's bytes, and the line on which it begins. */
export type Take = (bytes: Buffer, from: number, to: number, line: number) => void

export interface Scanner {
  /** Returns how many bytes it has finished with. It is given the rest again, followed by new bytes. */
  scan(bytes: Buffer, isLast: boolean): number
}

export async function scanText(
  text: AsyncIterable<Buffer>,
  choose: (head: Buffer, isAll: boolean) => Scanner,
): Promise<void> {
  const pending = new ByteSink()
  let scanner: Scanner | undefined
  // A record of many chunks is looked at again only when it has doubled, which keeps the work linear.
  let wanted = HEAD_BYTES
  for await (const chunk of text) {
    pending.raw(chunk)
    if (pending.length < wanted) continue
    const bytes = pending.view()
    scanner ??= choose(bytes, false)
    pending.length = bytes.copy(bytes, 0, scanner.scan(bytes, false))
    wanted = Math.min(pending.length * 2, MAX_RECORD_BYTES + 1)
  }
  scanner ??= choose(pending.view(), true)
  scanner.scan(pending.view(), true)
}

/** A line ends with a line feed, a carriage return or both, as in Spark. */
export class Lines implements Scanner {
  private line = 1
  private isSkipping = false
  /** Whether the bytes so far end with a carriage return, whose line feed may come next. */
  private isAfterReturn = false

  constructor(
    private readonly receiver: Receiver,
    private readonly take: Take,
  ) {}

  scan(bytes: Buffer, isLast: boolean): number {
    if (bytes.length === 0) return 0
    let start = this.isAfterReturn && bytes[0] === LF ? 1 : 0
    this.isAfterReturn = bytes.at(-1) === CR
    let lf = bytes.indexOf(LF, start)
    let cr = bytes.indexOf(CR, start)
    while (lf >= 0 || cr >= 0) {
      const end = cr < 0 || (lf >= 0 && lf < cr) ? lf : cr
      this.emit(bytes, start, end)
      this.isSkipping = false
      this.line++
      start = end === cr && lf === cr + 1 ? end + 2 : end + 1
      if (lf >= 0 && lf < start) lf = bytes.indexOf(LF, start)
      if (end === cr) cr = bytes.indexOf(CR, start)
    }
    if (start === bytes.length || !(isLast || this.isSkipping || bytes.length - start > MAX_RECORD_BYTES)) return start
    this.emit(bytes, start, bytes.length)
    this.isSkipping = true
    return bytes.length
  }

  private emit(bytes: Buffer, from: number, to: number): void {
    if (this.isSkipping) return
    if (to - from > MAX_RECORD_BYTES)
      this.receiver.reject(this.line, TOO_LONG, bytes.toString('utf8', from, from + HEAD_BYTES))
    else this.take(bytes, from, to, this.line)
  }
}
