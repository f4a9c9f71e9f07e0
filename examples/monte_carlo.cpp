// Prices a European call option by Monte Carlo simulation, and compares it with the Black-Scholes formula.
// Usage: monte_carlo [PATHS]
// Test arguments: 1000000
#include <cleat/cleat.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>

constexpr double spot = 100, strike = 100, rate = 0.05, volatility = 0.2, years = 1;

double black_scholes() {
  const auto normal_cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  const double spread = volatility * std::sqrt(years);
  const double d1 = (std::log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * normal_cdf(d1) - strike * std::exp(-rate * years) * normal_cdf(d1 - spread);
}

int main(int argc, char** argv) try {
  char* rest = nullptr;
  const long long paths = argc > 1 ? std::strtoll(argv[1], &rest, 10) : 1 << 24;
  if (argc > 2 || paths < 1000 || (rest != nullptr && *rest != '\0')) {
    std::fprintf(stderr, "usage: monte_carlo [PATHS], with at least 1000 paths\n");
    return 2;
  }
  const cleat::Queue queue(cleat::create_some_context());

  cleat::Philox rng(2024);
  const cleat::Array<float> z = rng.normal<float>(queue, {paths});
  const double drift = (rate - volatility * volatility / 2) * years;
  // These are formulas, not arrays: each mean below computes them as it goes, and only z is stored.
  const auto final_price = spot * cleat::exp(drift + volatility * std::sqrt(years) * z);
  const auto payoff = std::exp(-rate * years) * cleat::maximum(final_price - strike, 0);
  const double price = cleat::mean(payoff).item();
  const double variance = cleat::mean((payoff - price) * (payoff - price)).item();

  const double standard_error = std::sqrt(variance / static_cast<double>(paths));
  std::printf("%lld paths on %s\nMonte Carlo    %.4f +- %.4f\nBlack-Scholes  %.4f\n", paths,
              queue.device().name().c_str(), price, standard_error, black_scholes());
  return std::abs(price - black_scholes()) < 4 * standard_error ? 0 : 1;
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
