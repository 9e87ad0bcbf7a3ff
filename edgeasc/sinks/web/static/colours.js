// A colour for each label, in the order in which they are first asked about.

const PALETTE = [
  0xe0566b, 0xf0954a, 0x8f6fdc, 0x7fb63f, 0x4c86e0, 0xe3c23f, 0xe07ec0, 0x2fb5c7, 0xa8794f, 0x3f7f77,
];
const GREYS = new Map([["silence", "#8892a055"], ["unknown", "#8892a0"], ["background", "#8892a0"]]);
const RESERVED = [0x8892a0, 0x0e9f63, 0x3ddc97]; // Those greys, and speech.
const STEPS = Array.from({ length: 12 }, (_, step) => 30 + 19 * step);

const channels = (colour) => [colour >> 16, (colour >> 8) & 255, colour & 255];
const brightness = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue;
// Those that show on both the light page and the dark one, without glaring.
const candidates = STEPS.flatMap((red) => STEPS.flatMap((green) => STEPS.map((blue) => [red, green, blue])))
  .filter((rgb) => brightness(rgb) > 80 && brightness(rgb) < 195 && Math.max(...rgb) - Math.min(...rgb) < 160)
  .map((rgb) => ({ rgb, distance: Infinity }));
const colours = new Map();

function reserve([red, green, blue]) {
  for (const one of candidates) {
    const [r, g, b] = one.rgb;
    one.distance = Math.min(one.distance, 3 * (r - red) ** 2 + 4 * (g - green) ** 2 + (b - blue) ** 2);
  }
}

/** After the palette, each takes the colour that is least like all the earlier ones. */
export function colourOf(label) {
  if (!GREYS.has(label) && !colours.has(label)) {
    const rgb = colours.size < PALETTE.length
      ? channels(PALETTE[colours.size])
      : candidates.reduce((a, b) => (b.distance > a.distance ? b : a)).rgb;
    reserve(rgb);
    colours.set(label, `rgb(${rgb.join(" ")})`);
  }
  return GREYS.get(label) ?? colours.get(label);
}

RESERVED.map(channels).forEach(reserve);
