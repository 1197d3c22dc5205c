// Which functions a search selects. It is the twin of analysis/pattern.c, whose header has the rule.

/** @import { Routine } from "./data.js" */

const UNSAMPLED_MARKER = /^\[(unsampled|short threads|lost|kernel|throttled|no interrupt)\]$/;
const OTHER_MARKER = /^\[(cut|other|unknown|idle|blocked|preempted|new thread)\]$/;
const OPERATOR =
  /^([\w:]*:)?operator ?(\(\)|\[\]|(new|delete)(\[\])?|([-+*/%^&|!=<>]|<<|>>)=?|[~,]|<=>|&&|\|\||\+\+|--|->\*?)$/;

/** @type {Record<string, string | undefined>} */
const CHARACTER_CLASSES = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  cntrl: "\\0-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\[-`{-~",
  space: "\\s",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
};

/**
 * A POSIX extended expression, with glibc's additions, as JavaScript spells it.
 * @param {string} pattern
 */
function translateExpression(pattern) {
  /** @param {string} members within brackets, a backslash is a plain character */
  const translateSet = (members) =>
    members.replace(/\[:(\w+):\]|[\\\]]/g, (part, name) => CHARACTER_CLASSES[name] ?? `\\${part}`);
  return pattern.replace(/\\(.)|\[(\^?)(\]?(?:\[:\w+:\]|[^\]])*)\]/g, (part, escaped, not, set) => {
    if (escaped === undefined) return `[${not}${translateSet(set)}]`;
    if (escaped === "<") return "\\b(?=\\w)";
    if (escaped === ">") return "\\b(?<=\\w)";
    return /[a-z]/i.test(escaped) && !/[bsw]/i.test(escaped) ? escaped : part;
  });
}

/**
 * 2 if the text is the name, 1 if it is the name's end after a scope, and otherwise 0.
 * @param {string} name
 * @param {string} text
 */
function fitOf(name, text) {
  if (!name.endsWith(text)) return 0;
  const before = name.slice(0, -text.length);
  if (!before) return 2;
  return Number(before.endsWith("::") || (before.endsWith(".") && name[0] !== "["));
}

/**
 * A flag for each routine.
 * @param {Routine[]} routines
 * @param {string} text not empty
 */
export function matchRoutines(routines, text) {
  const fits = routines.map(({ name, file, aliases = [] }) =>
    [name, ...aliases, ...(file ? [`${name} (${file})`] : [])]
      .flatMap((whole) => (whole.includes(" | ") ? [whole, ...whole.split(" | ")] : whole))
      .reduce((best, alias) => Math.max(best, fitOf(alias, text)), 0),
  );
  const operator = OPERATOR.test(text);
  const needed = fits.includes(2) && !operator ? 2 : 1;
  const literal = fits.map((fit) => fit >= needed);
  if (literal.includes(true) || operator || UNSAMPLED_MARKER.test(text) || OTHER_MARKER.test(text)) {
    return literal;
  }
  try {
    const expression = new RegExp(translateExpression(text.replace(/(?<!\\)\$(?=[\w$])/g, "\\$")));
    return routines.map(
      ({ name }) => name !== "[cut]" && !UNSAMPLED_MARKER.test(name) && expression.test(name),
    );
  } catch {
    return literal;
  }
}
