/** A lock within one thread, which goes to its callers in the order they came. */
export class Turns {
  private last: Promise<void> = Promise.resolve()

  /** Resolves, once every earlier turn has ended, to a function that ends this one. */
  async take(): Promise<() => void> {
    const earlier = this.last
    let end = () => {}
    this.last = new Promise((resolve) => {
      end = resolve
    })
    await earlier
    return end
  }
}
