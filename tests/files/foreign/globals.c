int counter = 40;
double scale;
extern double samples[2];
extern const signed char step[1];

void count_down(void) { counter += step[0]; }
void scale_sample(void) { samples[1] = samples[0] * scale; }
