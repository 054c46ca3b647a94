/* A program that offloads, and has no HIP. */

//@ hip: none

int main(void) {
    int answer = 1;
#pragma omp target map(answer)
    answer = 0;
    return answer;
}
