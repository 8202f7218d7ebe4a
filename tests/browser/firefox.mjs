// Finds Firefox, for its one test.
import { findProgram } from "./chromium.mjs";

/** The browser's path: `$FIREFOX`, or the first that is installed. */
export const findFirefox = () =>
  process.env.FIREFOX || findProgram(["firefox-esr", "firefox"], ["/Applications/Firefox.app/Contents/MacOS/firefox"]);
