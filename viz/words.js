// Counts and shares in words, as cobweb/support/text.py puts them. Python words all other numbers.

function countText(count) {
  const digits = count >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return count.toLocaleString("en", digits);
}

function counted(count, noun, plural = `${noun}s`) {
  return `${countText(count)} ${count === 1 ? noun : plural}`;
}

/** 0% means none and 100% means all. A half goes to the even neighbour, as in Python. */
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  const exact = 100 * (share < 1 ? Math.min(share, 0.99) : 1);
  return `${exact % 1 === 0.5 ? 2 * Math.round(exact / 2) : Math.round(exact)}%`;
}

/** A probability, which smoothing keeps from ever being none or all. */
function chanceText(chance) {
  return chance > 0.995 ? ">99%" : percent(Math.max(chance, Number.MIN_VALUE));
}
