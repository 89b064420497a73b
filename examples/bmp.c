/* Writes escape times as a BMP picture, for the Mandelbrot examples. */

#include <stdint.h>
#include <stdio.h>

static void put(FILE *file, uint32_t value, int bytes) {
  for (int i = 0; i < bytes; i++) fputc(value >> 8 * i & 255, file);
}

static uint32_t ramp(int level) { return level < 0 ? 0 : level > 255 ? 255 : level; }

/* From deep blue through white to gold, and black for the points that never escape. */
static uint32_t colour(int steps) {
  if (steps == 255) return 0;
  uint32_t red = ramp(9 * steps - 40), green = ramp(9 * steps) - ramp(steps - 40) / 3;
  uint32_t blue = ramp(40 + 14 * steps) - ramp(4 * (steps - 32));
  return red << 16 | green << 8 | blue;
}

/* Takes one byte a pixel, the bottom row first. Returns an exit status. */
int write_bmp(const char *path, const uint8_t *pixels, intptr_t width, intptr_t height) {
  FILE *file = fopen(path, "wb");
  if (!file) return perror(path), 1;

  uint32_t padding = -width & 3, size = (width + padding) * height, start = 14 + 40 + 256 * 4;
  fputs("BM", file);
  put(file, start + size, 4);
  put(file, 0, 4);
  put(file, start, 4);

  put(file, 40, 4);
  put(file, width, 4);
  put(file, height, 4);
  put(file, 1, 2); /* planes */
  put(file, 8, 2); /* bits in a pixel */
  put(file, 0, 4); /* no compression */
  put(file, size, 4);
  for (int field = 0; field < 4; field++) put(file, 0, 4); /* default resolution and colours */

  for (int steps = 0; steps < 256; steps++) put(file, colour(steps), 4);
  for (intptr_t y = 0; y < height; y++) {
    fwrite(pixels + y * width, 1, width, file);
    put(file, 0, padding);
  }
  if (ferror(file) | fclose(file)) return perror(path), 1;
  return 0;
}
