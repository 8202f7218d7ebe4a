// As much of the protobuf wire format as the trace processor's messages need.

const [VARINT, FIXED64, LENGTH_DELIMITED] = [0, 1, 2];

/** @type {(value: number) => number[]} */
const encodeVarint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...encodeVarint(Math.floor(value / 128))]);

/**
 * @param {number} number
 * @param {number | Buffer} value
 */
export function encodeField(number, value) {
  if (typeof value === "number") return Buffer.from([...encodeVarint(number * 8 + VARINT), ...encodeVarint(value)]);
  return Buffer.concat([Buffer.from([...encodeVarint(number * 8 + LENGTH_DELIMITED), ...encodeVarint(value.length)]), value]);
}

/**
 * Reads the varint at the cursor, and moves the cursor past it.
 * @param {Buffer} bytes
 * @param {{ at: number }} cursor
 */
function readVarint(bytes, cursor) {
  let value = 0n;
  for (let shift = 0n; ; shift += 7n) {
    const byte = bytes.readUInt8(cursor.at++);
    value |= BigInt(byte & 127) << shift;
    if (byte < 128) return value;
  }
}

/** @param {Buffer} packed */
export function* decodeVarints(packed) {
  for (const cursor = { at: 0 }; cursor.at < packed.length; ) yield readVarint(packed, cursor);
}

/**
 * Returns a function that lists the values of a message's length-delimited field. Other fields are passed over.
 * @param {Buffer} message
 * @returns {(number: number) => Buffer[]}
 */
export function decodeFields(message) {
  /** @type {[number, Buffer][]} */
  const fields = [];
  for (const cursor = { at: 0 }; cursor.at < message.length; ) {
    const tag = Number(readVarint(message, cursor));
    if (tag % 8 === VARINT) readVarint(message, cursor);
    else if (tag % 8 !== LENGTH_DELIMITED) cursor.at += tag % 8 === FIXED64 ? 8 : 4;
    else {
      const length = Number(readVarint(message, cursor));
      fields.push([tag >> 3, message.subarray(cursor.at, (cursor.at += length))]);
    }
  }
  return (number) => fields.filter((field) => field[0] === number).map((field) => field[1]);
}
